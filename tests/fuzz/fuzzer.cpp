#include "tests/fuzz/fuzzer.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <fstream>

#include "support/file.hpp"
#include "tests/fuzz/mutate.hpp"

namespace sx::fuzz {

host::Plugins& plugins() {
  static host::Plugins found({});
  return found;
}

fs::path write_scratch(const fs::path& name, std::string_view bytes) {
  static const fs::path folder = [] {
    std::string pattern = fs::temp_directory_path() / "sexpgpu-fuzz-XXXXXX";
    return fs::canonical(mkdtemp(pattern.data()));
  }();
  [[maybe_unused]] static const int once = std::atexit([] { fs::remove_all(folder); });
  fs::remove(folder / name);  // some file systems write out a file that is truncated
  support::File(folder / name, O_WRONLY | O_CREAT).write(bytes);
  return folder / name;
}

std::string read_file(const fs::path& path) {
  return std::string(support::MappedFile(path).bytes());
}

bool may_lead_outside(std::string_view text) {
  return std::ranges::any_of(std::array{"\"/", "\"..", "/..", "\\/", "\\u"},
                             [&](const char* mark) { return text.find(mark) != text.npos; });
}

std::string with_header_length(std::string_view input, size_t place, size_t width) {
  std::string file(input);
  const size_t end = input.find('\n', place + width);
  if (end != input.npos && input.find_first_not_of('\0', place) >= place + width) {
    const uint64_t length = end + 1 - place - width;
    std::memcpy(&file[place], &length, width);
  }
  return file;
}

std::string without_header_length(std::string_view file) {
  uint64_t length = 0;
  std::memcpy(&length, file.data(), sizeof length);
  return std::string(file).insert(sizeof length + length, "\n").replace(0, 8, 8, '\0');
}

}  // namespace sx::fuzz

extern "C" {

size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t most);

int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  if (const char* folder = std::getenv("SEXPGPU_WRITE_SEEDS")) {
    int count = 0;
    for (const std::string& seed : sx::fuzz::seeds())
      std::ofstream(sx::fuzz::fs::path(folder) / ("seed-" + std::to_string(++count))) << seed;
  }
  return 0;
}

size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t most, unsigned seed) {
  if (seed % 3 == 0) return LLVMFuzzerMutate(data, size, most);
  static const sx::fuzz::Mutator mutator(sx::fuzz::seeds());
  char* const text = reinterpret_cast<char*>(data);
  const std::optional<std::string> mutant = mutator.mutate({text, size}, seed);
  return mutant ? mutant->copy(text, most) : LLVMFuzzerMutate(data, size, most);
}

int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  sx::fuzz::unless_refused([&] { sx::fuzz::parse({reinterpret_cast<const char*>(data), size}); });
  return 0;
}
}
