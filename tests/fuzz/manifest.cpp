// A run's run.json, and a bundle's manifest.json. Neither is under a checksum.
#include "core/bundle/manifest.hpp"

#include "core/runs/manifest.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace sx::fuzz {
namespace {

// Its times are fixed, so that an input means the same to every process.
const fs::path& data_file() {
  static const fs::path path = [] {
    fs::path written = write_scratch("a.txt", "some data");
    fs::last_write_time(written, std::chrono::file_clock::from_sys(std::chrono::sys_seconds()));
    return written;
  }();
  return path;
}

runs::Identity identity() {
  runs::Fingerprint file = runs::Fingerprint::of(data_file());
  file.changed = 0;
  return {{{":steps", "20"}}, {{"the first values", "0123"}}, {file}, {file}};
}

// As resuming does.
void compare_with(const runs::Manifest& earlier) {
  runs::Identity now = identity();
  runs::differences(now, earlier.identity);
  runs::weight_differences(now, earlier.identity);
  runs::hash_files(now, 1000, 0);
  if (!runs::parse_manifest(runs::to_json(earlier)))
    throw std::logic_error("a manifest is not read back");
}

}  // namespace

std::vector<std::string> seeds() {
  runs::Manifest run{.file = "run.sx", .device = "cpu", .last_step = 20, .identity = identity()};
  run.settings.weights = "start.safetensors";
  run.result = {3, 24, 2.5, {{"eval/loss", 2}}};
  const bundle::Contents contents{.experiment = "run.sx", .patterns = {{".", "*.txt"}}};
  return {runs::to_json(run), bundle::manifest_text(contents, {"a=1"}, "0.1.0",
                                                    {{"a.txt", bundle::seal_of(data_file())}})};
}

void parse(std::string_view input) {
  if (const std::optional<runs::Manifest> run = runs::parse_manifest(input)) compare_with(*run);
  if (may_lead_outside(input)) return;
  write_scratch(bundle::manifest_place, input);
  bundle::verify(data_file().parent_path());
}

}  // namespace sx::fuzz
