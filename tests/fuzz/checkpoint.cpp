// Checkpoints, and the loader's position that they hold.
#include "core/runs/checkpoint.hpp"

#include "core/data/loader.hpp"
#include "tests/fuzz/fuzzer.hpp"

// In place of the library's hash, so that a mutant's checksum is still right.
extern "C" uint64_t XXH3_64bits_withSeed(const void* /*bytes*/, size_t /*size*/,
                                         uint64_t /*seed*/) {
  return 0;
}

extern "C" uint64_t XXH3_64bits_digest(const void* /*state*/) { return 0; }

namespace sx::fuzz {
namespace {

using namespace data;

const weights::States& states() {
  static host::Device device(plugins().backend("interp"), {});
  static const weights::States made(device, {{"w", {SX_F32, {2}}, true}, {"w:m", {SX_I64, {}}}});
  return made;
}

SourceSpec windows_of(const SourceSpec& source) {
  return {WindowsSpec{std::make_shared<SourceSpec>(source), 2, 3}};
}

// Each kind of source that keeps landmarks. The checkpoint's step chooses among them.
Loader open_loader(int64_t step) {
  static const std::string stream = write_scratch(
      "data", bytes_of<char>({0, 0, 8, 2, 0, 0, 0, 4, 0, 0, 0, 2, 1, 2, 3, 4, 5, 6, 7, 8}));
  static const std::string text = write_scratch("text", "");
  const auto windows = std::make_shared<SourceSpec>(windows_of({FilesSpec{"", {stream}, "idx"}}));
  LoaderSpec spec{{{TakeSpec{windows, 2}}, *windows}, {{"x", "", {SX_I32, {2}}}}, 2, true};
  if (step % 3 == 1) {
    spec.sources = {{MixtureSpec{{1, 2}, {{PortionSpec{windows, 0.4, 1}}, *windows}}}};
    spec.shuffle = true;
  } else if (step % 3 == 2) {
    fs::resize_file(text, 33 << 20);  // too large to keep
    spec.sources = {windows_of({FilesSpec{"", {text}, "text", TokenizerSpec{"bytes"}}})};
  }
  return {spec, plugins(), 0};
}

std::string checkpoint_at(int64_t step, const std::string& position) {
  const fs::path path = write_scratch("checkpoint", "");
  runs::save_checkpoint(path, states(), {{step, 6, 0.5}, position});
  return without_header_length(read_file(path));
}

}  // namespace

std::vector<std::string> seeds() {
  for (const host::Buffer& buffer : states().buffers) states().device.upload(buffer, "elements", 8);
  // Reading so little leaves no landmarks.
  std::vector<std::string> made{
      checkpoint_at(3, "4 -1 0 -1 0 -1 0 -1 1 0 1 2 16 3 -1 1 0 1 4 2 0 -1 0"),
      checkpoint_at(2, "9000 -1 1 0 1 20000 20000 0 -1 1 0 1 20000 20000 0 -1 0")};
  for (const int64_t step : {1, 2, 3}) {
    Loader loader = open_loader(step);
    made.push_back(checkpoint_at(step, loader.position()));
    loader.next(6);
    made.push_back(checkpoint_at(step, loader.position()));
  }
  for (const std::string& seed : made) parse(seed);  // or no mutant would get past the checksum
  return made;
}

void parse(std::string_view input) {
  const runs::Bookmark bookmark =
      runs::load_checkpoint(write_scratch("checkpoint", with_header_length(input, 0, 8)), states());
  Loader loader = open_loader(bookmark.result.steps);
  loader.restore(bookmark.data_position);
  loader.next(6);
  loader.position();
}

}  // namespace sx::fuzz
