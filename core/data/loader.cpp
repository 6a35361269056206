#include "core/data/loader.hpp"

#include <fmt/core.h>

#include <sexpgpu/numeric.hpp>
#include <sstream>

#include "core/base/error.hpp"
#include "core/data/combine.hpp"
#include "core/data/describe.hpp"
#include "core/data/file.hpp"
#include "core/data/glob.hpp"
#include "core/data/shuffle.hpp"
#include "core/data/windows.hpp"
#include "core/host/plugins.hpp"

namespace sx::data {
namespace {

struct Opener {
  host::Plugins& plugins;
  std::vector<std::string>& opened_files;

  SourcePointer open(const SourceSpec& source, const Request& request) {
    return std::visit([&](const auto& kind) { return open(kind, request, source.origin); },
                      source.kind);
  }

  SourcePointer open(const FilesSpec& files, const Request& request, const sx_origin* origin) {
    const sx_encoding& encoding = find_encoding(files.encoding, origin);
    std::vector<SourcePointer> parts;
    for (const std::string& path : find_files(files, origin)) {
      parts.push_back(open_file(path, encoding, request, origin));
      opened_files.push_back(path);
    }
    return chain(std::move(parts));
  }

  SourcePointer open(const WindowsSpec& spec, const Request& request, const sx_origin* origin) {
    for (const FieldSpec& field : request.fields) {
      if (request.as_tokens || field.type.shape() == Shape{spec.size}) continue;
      throw Error(fmt::format("field :{} has the :shape {}, but the windows have the :size {}",
                              field.name, sx::to_string(field.type.shape()), spec.size),
                  field.origin);
    }
    return windows(open(*spec.source, {request.fields, true}), spec, request.fields, origin);
  }

  SourcePointer open(const PortionSpec& spec, const Request& request, const sx_origin* /*origin*/) {
    return portion(open(*spec.source, request), spec.from, spec.to);
  }

  const sx_encoding& find_encoding(const std::string& name, const sx_origin* origin) {
    try {
      return plugins.encoding(name);
    } catch (const Error& error) {
      throw Error(error.what(), origin);
    }
  }
};

}  // namespace

Loader::Loader(LoaderSpec spec, host::Plugins& plugins, int64_t seed)
    : spec_(std::move(spec)), seed_(seed), batch_(spec_.fields.size()) {
  std::vector<SourcePointer> parts;
  for (const SourceSpec& source : spec_.sources) {
    parts.push_back(Opener{plugins, files_}.open(source, {spec_.fields}));
    if (batch_.append(*parts.back(), 0, 1) == 0) {
      throw Error(fmt::format("this source is empty: there is no record in {}", describe(source)),
                  source.origin);
    }
  }
  source_ = chain(std::move(parts));
  if (spec_.shuffle) source_ = shuffled(std::move(source_), spec_.fields);
  start_epoch(0);
}

std::optional<int64_t> Loader::known_size() const {
  return source_->can_seek() ? std::optional(source_->size()) : std::nullopt;
}

const Batch& Loader::next(int64_t count) {
  batch_.clear();
  while (true) {
    position_ += batch_.append(*source_, position_, count - batch_.size());
    if (batch_.size() == count || !spec_.infinite) return batch_;
    if (position_ == 0) throw Error("the loader's files have become empty", spec_.origin);
    start_epoch(epoch_ + 1);
  }
}

std::string Loader::position() { return fmt::format("{} {}", epoch_, position_); }

void Loader::restore(const std::string& position) {
  int64_t epoch = 0;
  int64_t record = 0;
  if (!(std::istringstream(position) >> epoch >> record) || epoch < 0 || record < 0) {
    throw Error("the saved position in the data is damaged", spec_.origin);
  }
  start_epoch(epoch);
  position_ = record;
}

void Loader::start_epoch(int64_t epoch) {
  epoch_ = epoch;
  position_ = 0;
  if (spec_.shuffle) source_->reorder(random_bits(seed_, epoch));
}

}  // namespace sx::data
