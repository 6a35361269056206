#include "core/experiment/records.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/lang/expect.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

// Reads one record, and blames the form that made it.
class Fields {
 public:
  explicit Fields(const Record& record) : record_(record) {}

  bool has(std::string_view name) const {
    return !record_[name].is_nil() && !same_atom(record_[name], false);
  }

  // The field, through one of expect.hpp's functions. It may be nil.
  template <class Convert>
  auto read(std::string_view name, const Convert& convert) const {
    try {
      return convert(record_[name], fmt::format(":{}", name));
    } catch (Error& error) {
      if (error.origin == nullptr) error.origin = record_.origin;
      throw;
    }
  }

  template <class Convert>
  auto require(std::string_view name, const Convert& convert) const {
    if (record_[name].is_nil()) fail(fmt::format(":{} is missing", name));
    return read(name, convert);
  }

  void refuse(std::initializer_list<std::string_view> names) const {
    for (const std::string_view name : names) {
      if (has(name)) fail(fmt::format(":{} is not supported yet", name));
    }
  }

  // Where the paths in the record start.
  std::filesystem::path folder() const { return source_of(*user_origin(record_.origin))->folder; }

  [[noreturn]] void fail(const std::string& message) const { throw Error(message, record_.origin); }

 private:
  const Record& record_;
};

// Converts a list of values, or one alone.
template <class Convert>
auto each(Convert convert) {
  return [=](const Value& value, std::string_view what) {
    std::vector<std::decay_t<decltype(convert(value, what))>> items;
    for (const Value& item : one_or_many(value)) {
      items.push_back(convert(item, fmt::format("each of {}", what)));
    }
    return items;
  };
}

std::string encoding_by_extension(const Fields& files, const std::vector<std::string>& patterns) {
  constexpr std::pair<std::string_view, std::string_view> known[] = {
      {".jsonl", "jsonl"},
      {".jsonl.gz", "jsonl.gz"},
      {".txt", "text"},
      {".safetensors", "safetensors"}};
  for (const auto& entry : known) {
    const auto matches = [&](const std::string& pattern) { return pattern.ends_with(entry.first); };
    if (std::ranges::all_of(patterns, matches)) return std::string(entry.second);
  }
  files.fail(
      "these files need an :encoding, as they are not all .jsonl, .jsonl.gz, .txt or .safetensors");
}

data::SourceSpec as_source(const Value& value, std::string_view what);

std::shared_ptr<const data::SourceSpec> inner_source(const Value& value, std::string_view) {
  return std::make_shared<const data::SourceSpec>(as_source(value, "the first argument"));
}

data::FilesSpec to_files(const Fields& fields) {
  fields.refuse({"tokenizer"});
  data::FilesSpec files{fields.folder(), fields.require("patterns", each(as_string))};
  files.encoding = fields.has("encoding") ? fields.read("encoding", as_string)
                                          : encoding_by_extension(fields, files.patterns);
  return files;
}

data::WindowsSpec to_windows(const Fields& fields) {
  const int64_t size = fields.require("size", as_size);
  return {fields.read("source", inner_source), size,
          fields.has("stride") ? fields.read("stride", as_size) : std::max<int64_t>(size - 1, 1)};
}

data::PortionSpec to_portion(const Fields& fields) {
  const double from = fields.read("from", as_number);
  const double to = fields.read("to", as_number);
  if (!(0 <= from && from < to && to <= 1)) {
    fields.fail(fmt::format("a portion needs 0 <= from < to <= 1, not {} and {}", from, to));
  }
  return {fields.read("source", inner_source), from, to};
}

data::SourceSpec as_source(const Value& value, std::string_view what) {
  if (value.is<String>())
    reject(value, what, fmt::format("a source, such as (files [{}])", show(value)));
  const Record& record = as_record(value, what, "source");
  const Fields fields(record);
  const std::string& form = *fields.read("form", as_keyword).name;
  if (form == "files") return {to_files(fields), record.origin};
  if (form == "windows") return {to_windows(fields), record.origin};
  return {to_portion(fields), record.origin};
}

data::FieldSpec as_field(const Value& value, std::string_view what) {
  const Record& record = as_record(value, what, "field");
  const Fields fields(record);
  fields.refuse({"pad", "truncate"});
  const std::string& name = *fields.read("name", as_keyword).name;
  const sx_dtype dtype = fields.require("dtype", as_dtype);
  return {name, fields.has("from") ? fields.read("from", as_string) : "",
          Type(dtype, fields.read("shape", as_shape)), record.origin};
}

}  // namespace

data::LoaderSpec to_loader(const Record& loader) {
  const Fields fields(loader);
  data::LoaderSpec spec{.origin = loader.origin};
  spec.sources = fields.require("sources", each(as_source));
  spec.fields = fields.require("fields", each(as_field));
  spec.batch_size = fields.require("batch-size", as_size);
  spec.infinite = fields.read("infinite", as_bool);
  spec.shuffle = fields.read("shuffle", as_bool);
  for (const data::FieldSpec& field : spec.fields) {
    if (&*std::ranges::find(spec.fields, field.name, &data::FieldSpec::name) == &field) continue;
    throw Error(fmt::format("the loader already has a field :{}", field.name), field.origin);
  }
  return spec;
}

data::TokenizerSpec to_tokenizer(const Record& tokenizer) {
  const Fields fields(tokenizer);
  data::TokenizerSpec spec{fields.read("name", as_string), fields.read("files", each(as_string)),
                           tokenizer.origin};
  for (std::string& file : spec.files) file = fields.folder() / file;
  return spec;
}

Settings to_settings(const Record& run) {
  const Fields fields(run);
  fields.refuse({"epochs"});
  const Value precision = run["precision"];
  const bool is_bf16 = same_atom(precision, Keyword{intern("bf16")});
  if (!is_bf16 && !same_atom(precision, Keyword{intern("f32")})) {
    fields.fail(fmt::format(":precision must be :f32 or :bf16, not {}", show(precision)));
  }

  Settings settings;
  settings.steps = fields.require("steps", as_size);
  settings.microbatches = fields.read("microbatches", as_size);
  settings.precision = is_bf16 ? SX_BF16 : SX_F32;
  settings.seed = fields.read("seed", as_integer);
  if (fields.has("eval-every")) settings.eval_every = fields.read("eval-every", as_size);
  if (fields.has("checkpoint-every")) {
    settings.checkpoint_every = fields.read("checkpoint-every", as_size);
  }
  if (fields.has("weights")) settings.weights = fields.folder() / fields.read("weights", as_string);
  if (fields.has("clip-norm")) {
    settings.clip_norm = fields.read("clip-norm", as_number);
    if (!(*settings.clip_norm > 0)) fields.fail(":clip-norm must be above 0");
  }
  return settings;
}

}  // namespace sx::experiment
