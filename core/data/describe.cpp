#include "core/data/describe.hpp"

#include <fmt/format.h>

#include <numeric>

#include "core/data/shuffle.hpp"

namespace sx::data {
namespace {

std::string words(const FilesSpec& files) {
  return fmt::format("{} as {}{}", fmt::join(files.patterns, ", "), files.encoding,
                     files.tokenizer ? " in " + files.tokenizer->name + " tokens" : "");
}

std::string words(const WindowsSpec& windows) {
  return fmt::format("windows of {} every {} in {}", windows.size, windows.stride,
                     describe(*windows.source));
}

std::string words(const PortionSpec& portion) {
  return fmt::format("{:g}% to {:g}% of {}", 100 * portion.from, 100 * portion.to,
                     describe(*portion.source));
}

std::string words(const TakeSpec& take) {
  return fmt::format("the first {} of {}", take.count, describe(*take.source));
}

std::string words(const PairsSpec& pairs) {
  return fmt::format(R"(pairs of "{}" and "{}", {} to {} {} tokens, from {})",
                     pairs.texts[0].column, pairs.texts[1].column,
                     pairs.truncate ? "padded or cut" : "padded", pairs.size, pairs.tokenizer.name,
                     describe(*pairs.source));
}

std::string words(const ColumnsSpec& columns) {
  std::vector<std::string> parts;
  for (size_t i = 0; i < columns.names.size(); ++i) {
    parts.push_back(fmt::format("\"{}\" ({})", columns.names[i], describe(columns.sources[i])));
  }
  return fmt::format("{}", fmt::join(parts, " beside "));
}

std::string words(const MixtureSpec& mixture) {
  const double total = std::accumulate(mixture.weights.begin(), mixture.weights.end(), 0.0);
  std::vector<std::string> parts;
  for (size_t i = 0; i < mixture.weights.size(); ++i) {
    parts.push_back(
        fmt::format("{:g}% ({})", 100 * mixture.weights[i] / total, describe(mixture.sources[i])));
  }
  return fmt::format("a mixture of {}", fmt::join(parts, " and "));
}

}  // namespace

std::string describe(const FieldSpec& field) {
  return fmt::format(":{} {}{}{}{}", field.name, sx::to_string(field.type),
                     field.column.empty() ? "" : " from \"" + field.column + '"',
                     field.pad ? fmt::format(", padded with {}", *field.pad) : "",
                     field.truncate ? ", truncated" : "");
}

std::string describe(const SourceSpec& source) {
  return std::visit([](const auto& kind) { return words(kind); }, source.kind);
}

std::string describe_epoch(const LoaderSpec& loader) {
  std::vector<std::string> sources;
  for (const SourceSpec& source : loader.sources) sources.push_back(describe(source));
  const std::string order =
      loader.shuffle ? fmt::format("shuffled anew each epoch (if a stream, {} MiB at a time)",
                                   shuffle_buffer_bytes >> 20)
                     : "in file order";
  return fmt::format("batches of {} from {}; {}", loader.batch_size, fmt::join(sources, ", then "),
                     order);
}

std::string describe(const LoaderSpec& loader) {
  return describe_epoch(loader) + (loader.infinite ? "; repeated without end" : "; read once");
}

}  // namespace sx::data
