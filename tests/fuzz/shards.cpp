// Shards of token ids: llm.c's, and bare ones.
#include "tests/fuzz/fuzzer.hpp"
#include "tests/fuzz/records.hpp"

namespace sx::fuzz {
namespace {

// An input leaves out the unused end of the header, where most mutations would be wasted.
constexpr size_t used_bytes = 12;
constexpr size_t header_bytes = 1024;

}  // namespace

// The first byte chooses the encoding.
std::vector<std::string> seeds() {
  const std::string ids = bytes_of<uint32_t>({1, 50256, 0, 7});
  return {"l" + bytes_of<uint32_t>({20240520, 1, 8}) + ids,
          "l" + bytes_of<uint32_t>({20240801, 7, 4}) + ids, "2" + ids, "4" + ids};
}

void parse(std::string_view input) {
  if (input.empty()) return;
  std::string file(input.substr(1));
  if (input[0] == 'l' && file.size() >= used_bytes)
    file.insert(used_bytes, header_bytes - used_bytes, '\0');
  read_records(input[0] == '2' ? "u16" : input[0] == '4' ? "u32" : "llmc", file);
}

}  // namespace sx::fuzz
