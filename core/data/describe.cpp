#include "core/data/describe.hpp"

#include <fmt/format.h>

#include "core/data/shuffle.hpp"

namespace sx::data {
namespace {

std::string words(const FilesSpec& files) {
  return fmt::format("{} as {}", fmt::join(files.patterns, ", "), files.encoding);
}

std::string words(const WindowsSpec& windows) {
  return fmt::format("windows of {} every {} in {}", windows.size, windows.stride,
                     describe(*windows.source));
}

std::string words(const PortionSpec& portion) {
  return fmt::format("{:g}% to {:g}% of {}", 100 * portion.from, 100 * portion.to,
                     describe(*portion.source));
}

}  // namespace

std::string describe(const SourceSpec& source) {
  return std::visit([](const auto& kind) { return words(kind); }, source.kind);
}

std::string describe(const LoaderSpec& loader) {
  std::vector<std::string> sources;
  for (const SourceSpec& source : loader.sources) sources.push_back(describe(source));
  const std::string order =
      loader.shuffle ? fmt::format("shuffled anew each epoch (a stream, {} MiB at a time)",
                                   shuffle_buffer_bytes >> 20)
                     : "in file order";
  return fmt::format("batches of {} from {}; {}; {}", loader.batch_size,
                     fmt::join(sources, ", then "), order,
                     loader.infinite ? "repeated without end" : "read once");
}

}  // namespace sx::data
