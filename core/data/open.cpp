#include "core/data/open.hpp"

#include <fmt/core.h>

#include <numeric>
#include <sexpgpu/numeric.hpp>

#include "core/base/error.hpp"
#include "core/data/columns.hpp"
#include "core/data/combine.hpp"
#include "core/data/describe.hpp"
#include "core/data/epochs.hpp"
#include "core/data/glob.hpp"
#include "core/data/pairs.hpp"
#include "core/data/shuffle.hpp"
#include "core/data/windows.hpp"
#include "core/host/plugins.hpp"

namespace sx::data {
namespace {

// Text up to this size is tokenized once and kept, so that it can seek.
constexpr uintmax_t most_kept_text = 32 << 20;

bool is_small(const std::vector<std::string>& paths) {
  uintmax_t total = 0;
  for (const std::string& path : paths) {
    std::error_code left_to_the_reader;
    total += std::min(std::filesystem::file_size(path, left_to_the_reader), most_kept_text + 1);
  }
  return total <= most_kept_text;
}

}  // namespace

SourcePointer Opener::open_in_order(std::span<const SourceSpec> sources, int64_t seed) {
  if (const auto* mixture = std::get_if<MixtureSpec>(&sources[0].kind)) {
    return open_blend(*mixture, 0, seed);
  }
  std::vector<SourcePointer> parts;
  for (const SourceSpec& source : sources) {
    parts.push_back(open(source, {loader_.fields}));
    if (Batch(loader_.fields.size()).append(*parts.back(), 0, 1) == 0) {
      throw Error(fmt::format("this source is empty: there is no record in {}", describe(source)),
                  source.origin);
    }
  }
  SourcePointer all = chain(std::move(parts));
  if (loader_.shuffle) all = shuffled(std::move(all), loader_.fields);
  return epochs(std::move(all), loader_, seed, atlas.add());
}

// Each part has epochs of its own, so a small one repeats while a large one goes on.
SourcePointer Opener::open_blend(const MixtureSpec& mixture, size_t from, int64_t seed) {
  SourcePointer first =
      open_in_order({&mixture.sources[from], 1}, random_bits(~seed, int64_t(from)));
  if (from + 1 == mixture.sources.size()) return first;
  const double total = std::accumulate(mixture.weights.begin() + from, mixture.weights.end(), 0.0);
  return blend(std::move(first), open_blend(mixture, from + 1, seed),
               mixture.weights[from] / total);
}

SourcePointer Opener::open(const SourceSpec& source, const Request& request) {
  return std::visit([&](const auto& kind) { return open(kind, request, source.origin); },
                    source.kind);
}

SourcePointer Opener::open(const FilesSpec& spec, Request request, const sx_origin* origin) {
  const sx_encoding* encoding = nullptr;
  try {
    encoding = &plugins_.encoding(spec.encoding);
  } catch (const Error& error) {
    throw Error(error.what(), origin);
  }
  if (spec.tokenizer) request.tokenizer = &open(*spec.tokenizer);
  const std::vector<std::string> found = find_files(spec, origin);
  const bool keeps_text = spec.tokenizer && is_small(found);
  std::vector<SourcePointer> parts;
  for (const std::string& path : found) {
    files.push_back(path);
    const DataFile file{&paths_.emplace_back(path), encoding, origin};
    if (encoding->is_table == 0) {
      parts.push_back(open_stream(file, request, atlas.add()));
    } else if (spec.tokenizer) {
      parts.push_back(open_text(file, request, keeps_text, pages_, atlas.add()));
    } else {
      parts.push_back(open_table(file, request, pages_));
    }
  }
  return chain(std::move(parts));
}

SourcePointer Opener::open(const WindowsSpec& spec, Request request, const sx_origin* origin) {
  request.as_tokens = request.ends_texts = true;
  SourcePointer tokens = open(*spec.source, request);
  return windows(std::move(tokens), spec, request.fields, atlas.add(), origin);
}

SourcePointer Opener::open(const PortionSpec& spec, const Request& request,
                           const sx_origin* /*origin*/) {
  return portion(open(*spec.source, request), spec.from, spec.to);
}

SourcePointer Opener::open(const TakeSpec& spec, const Request& request,
                           const sx_origin* /*origin*/) {
  SourcePointer whole = open(*spec.source, request);
  return take(std::move(whole), spec.count, request.fields.size(), atlas.add());
}

SourcePointer Opener::open(const PairsSpec& spec, const Request& request, const sx_origin* origin) {
  Tokenizer& tokenizer = open(spec.tokenizer);
  return pairs(
      open(*spec.source, {.fields = spec.texts, .as_tokens = true, .tokenizer = &tokenizer}), spec,
      tokenizer.end_of_text(), request.fields, origin);
}

SourcePointer Opener::open(const ColumnsSpec& spec, const Request& request,
                           const sx_origin* origin) {
  std::vector<SourcePointer> parts;
  Request one = request;
  for (const FieldSpec& field : request.fields) {
    one.fields = {field.without_column()};
    parts.push_back(open(spec.source_of(field), one));
  }
  return side_by_side(std::move(parts), request.fields, origin);
}

SourcePointer Opener::open(const MixtureSpec& /*spec*/, const Request& /*request*/,
                           const sx_origin* /*origin*/) {
  throw std::logic_error("`check` lets no mixture inside another kind of source");
}

Tokenizer& Opener::open(const TokenizerSpec& spec) {
  const auto [entry, is_new] = tokenizers_.try_emplace({spec.name, spec.files}, spec, plugins_);
  if (is_new) files.insert(files.end(), spec.files.begin(), spec.files.end());
  return entry->second;
}

}  // namespace sx::data
