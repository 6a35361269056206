// Checkpoints, and the loader's position that they hold.
#include "core/train/checkpoint.hpp"

#include "core/data/loader.hpp"
#include "tests/fuzz/fuzzer.hpp"

// In place of the library's hash, so that a mutant's checksum is still right.
extern "C" uint64_t XXH3_64bits_withSeed(const void* /*bytes*/, size_t /*size*/,
                                         uint64_t /*seed*/) {
  return 0;
}

namespace sx::fuzz {
namespace {

using namespace data;

const weights::States& states() {
  static host::Device device(plugins().backend("interp"), {});
  static const weights::States made(device, {{"w", {SX_F32, {2}}, true}, {"w:m", {SX_I64, {}}}});
  return made;
}

// Each kind of source that keeps landmarks, over a stream that can use them.
Loader open_loader() {
  static const std::string path = write_scratch(
      "data", bytes_of<char>({0, 0, 8, 2, 0, 0, 0, 4, 0, 0, 0, 2, 1, 2, 3, 4, 5, 6, 7, 8}));
  const auto records = std::make_shared<SourceSpec>(FilesSpec{"", {path}, "idx"});
  const auto windows = std::make_shared<SourceSpec>(WindowsSpec{records, 2, 3});
  return {{{{TakeSpec{windows, 2}}, *windows}, {{"x", "", {SX_I32, {2}}}}, 2, true}, plugins(), 0};
}

std::string checkpoint_at(const std::string& position) {
  const fs::path path = write_scratch("checkpoint", "");
  train::save_checkpoint(path, states(), {{3, 6, 0.5}, position});
  return without_header_length(read_file(path));
}

}  // namespace

std::vector<std::string> seeds() {
  for (const host::Buffer& buffer : states().buffers) states().device.upload(buffer, "elements", 8);
  Loader loader = open_loader();
  const std::string start = loader.position();
  loader.next(6);
  // Files this small leave no landmarks.
  const std::string marked = "4 -1 0 -1 0 -1 0 -1 1 0 1 2 16 3 -1 1 0 1 4 2 0 -1 0";
  return {checkpoint_at(start), checkpoint_at(loader.position()), checkpoint_at(marked)};
}

void parse(std::string_view input) {
  const train::Bookmark bookmark = train::load_checkpoint(
      write_scratch("checkpoint", with_header_length(input, 0, 8)), states());
  Loader loader = open_loader();
  loader.restore(bookmark.data_position);
  loader.next(6);
  loader.position();
}

}  // namespace sx::fuzz
