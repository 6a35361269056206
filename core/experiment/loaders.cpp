#include "core/experiment/loaders.hpp"

#include <cmath>
#include <utility>

#include "core/base/root.hpp"
#include "core/data/check.hpp"
#include "core/data/convert.hpp"
#include "core/experiment/fields.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

std::string encoding_by_extension(const Fields& files, const std::string& pattern) {
  constexpr std::pair<std::string_view, const char*> known[] = {{".jsonl", "jsonl"},
                                                                {".ndjson", "jsonl"},
                                                                {".jsonl.gz", "jsonl.gz"},
                                                                {".json.gz", "jsonl.gz"},
                                                                {".jsonl.zst", "jsonl.zst"},
                                                                {".json.zst", "jsonl.zst"},
                                                                {".txt", "text"},
                                                                {".safetensors", "safetensors"},
                                                                {".npy", "npy"},
                                                                {".idx", "idx"},
                                                                {".idx.gz", "idx"},
                                                                {"-ubyte", "idx"},
                                                                {"-ubyte.gz", "idx"}};
  for (const auto& [extension, encoding] : known) {
    if (pattern.ends_with(extension)) return encoding;
  }
  if (pattern.ends_with(".npz")) {
    files.fail(fmt::format(R"("{}" is an archive; save each array with numpy.save)", pattern));
  }
  const char* advice =
      pattern.ends_with(".bin")   ? R"(: "llmc" for llm.c's shards, "u16" or "u32" for bare tokens)"
      : pattern.ends_with(".csv") ? "; none reads CSV as columns, so save it as JSONL or NPY"
                                  : R"(, such as "jsonl" or "text", as its name does not give one)";
  files.fail(fmt::format("\"{}\" needs an :encoding{}", pattern, advice));
}

data::TokenizerSpec as_tokenizer(const Value& value, std::string_view what) {
  return to_tokenizer(as_record(value, what, "tokenizer"));
}

data::SourceSpec as_source(const Value& value, std::string_view what);

std::shared_ptr<const data::SourceSpec> inner_source(const Value& value, std::string_view) {
  return std::make_shared<const data::SourceSpec>(as_source(value, "the first argument"));
}

data::FilesSpec to_files(const Fields& fields) {
  data::FilesSpec files{fields.folder(), fields.require("patterns", each(as_string))};
  if (fields.has("tokenizer")) files.tokenizer = fields.read("tokenizer", as_tokenizer);
  if (fields.has("encoding")) {
    files.encoding = fields.read("encoding", as_string);
    return files;
  }
  files.encoding = encoding_by_extension(fields, files.patterns[0]);
  for (const std::string& pattern : files.patterns) {
    if (encoding_by_extension(fields, pattern) == files.encoding) continue;
    fields.fail(fmt::format(R"("{}" and "{}" differ in encoding, so each needs its own `files`)",
                            files.patterns[0], pattern));
  }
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

data::PairsSpec to_pairs(const Fields& fields, const sx_origin* origin) {
  const auto text = [&](const std::string& name) {
    return data::FieldSpec{name, fields.require(name, as_string), Type(SX_I32, {}), origin};
  };
  return {fields.read("source", inner_source),
          {text("prompt"), text("completion")},
          fields.require("tokenizer", as_tokenizer),
          fields.require("size", as_size),
          fields.read("truncate", as_bool)};
}

// Takes apart "a" SOURCE "b" SOURCE, with a name or a weight before each source.
template <class Spec, class Convert>
Spec to_parts(const Fields& fields, const std::string& label, const Convert& convert) {
  return fields.read("parts", [&](const Value& value, std::string_view) {
    const Values parts = as_list(value, "the parts");
    if (parts.empty() || parts.size() % 2 != 0) {
      fields.fail(fmt::format("there must be one or more sources, with a {} before each", label));
    }
    Spec spec;
    auto& [labels, sources] = spec;
    for (size_t i = 0; i < parts.size(); i += 2) {
      labels.push_back(convert(parts[i], "each " + label));
      sources.push_back(as_source(parts[i + 1], fmt::format("what follows each {}", label)));
    }
    return spec;
  });
}

data::ColumnsSpec to_columns(const Fields& fields) {
  auto columns = to_parts<data::ColumnsSpec>(fields, "name", as_string);
  for (const std::string& name : columns.names) {
    if (std::ranges::count(columns.names, name) == 1) continue;
    fields.fail(fmt::format("there is more than one column \"{}\"", name));
  }
  return columns;
}

// Sweeps set weights to 0, and such a source is not even opened.
data::MixtureSpec to_mixture(const Fields& fields) {
  const auto [weights, sources] = to_parts<data::MixtureSpec>(fields, "weight", as_number);
  data::MixtureSpec mixture;
  for (size_t i = 0; i < weights.size(); ++i) {
    if (!std::isfinite(weights[i]) || weights[i] < 0) {
      fields.fail(fmt::format("each weight must be 0 or more, not {}", weights[i]));
    }
    if (weights[i] == 0) continue;
    mixture.weights.push_back(weights[i]);
    mixture.sources.push_back(sources[i]);
  }
  if (mixture.sources.empty()) fields.fail("a mixture needs a weight above 0");
  return mixture;
}

data::SourceSpec as_source(const Value& value, std::string_view what) {
  if (value.is<String>())
    reject(value, what, fmt::format("a source, such as (files [{}])", show(value)));
  const Record& record = as_record(value, what, "source");
  const Fields fields(record);
  const std::string& form = *fields.read("form", as_keyword).name;
  if (form == "files") return {to_files(fields), record.origin};
  if (form == "windows") return {to_windows(fields), record.origin};
  if (form == "portion") return {to_portion(fields), record.origin};
  if (form == "pairs") return {to_pairs(fields, record.origin), record.origin};
  if (form == "columns") return {to_columns(fields), record.origin};
  if (form == "mixture") return {to_mixture(fields), record.origin};
  return {data::TakeSpec{fields.read("source", inner_source), fields.read("count", as_size)},
          record.origin};
}

double to_padding(const Fields& fields, sx_dtype dtype) {
  const double pad =
      dtype == SX_BOOL ? double(fields.read("pad", as_bool)) : fields.read("pad", as_number);
  if (int64_t element = 0; data::convert(SX_STORED_F64, &pad, 1, dtype, &element)) {
    fields.fail(fmt::format(":pad {} does not fit :{}", pad, name_of(dtype)));
  }
  return pad;
}

data::FieldSpec as_field(const Value& value, std::string_view what) {
  const Record& record = as_record(value, what, "field");
  const Fields fields(record);
  const std::string& name = *fields.read("name", as_keyword).name;
  const sx_dtype dtype = fields.require("dtype", as_dtype);
  data::FieldSpec field{name, fields.has("from") ? fields.read("from", as_string) : "",
                        Type(dtype, fields.read("shape", as_shape)), record.origin};
  if (!record["pad"].is_nil()) field.pad = to_padding(fields, dtype);
  field.truncate = fields.read("truncate", as_bool);
  if ((field.pad || field.truncate) && field.type.rank == 0) {
    fields.fail(":pad and :truncate need a :shape with an axis to fill or cut");
  }
  return field;
}

void add_unmixed(const data::SourceSpec& source, std::vector<data::SourceSpec>& sources) {
  const auto* mixture = std::get_if<data::MixtureSpec>(&source.kind);
  if (mixture == nullptr) return sources.push_back(source);
  for (const data::SourceSpec& part : mixture->sources) add_unmixed(part, sources);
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
  data::check(spec);
  return spec;
}

data::LoaderSpec to_eval_loader(const Record& loader) {
  data::LoaderSpec spec = to_loader(loader);
  for (const data::SourceSpec& source : std::exchange(spec.sources, {})) {
    add_unmixed(source, spec.sources);
  }
  return spec;
}

data::TokenizerSpec to_tokenizer(const Record& tokenizer) {
  const Fields fields(tokenizer);
  data::TokenizerSpec spec{fields.read("name", as_string), fields.read("files", each(as_string)),
                           tokenizer.origin};
  for (std::string& file : spec.files) file = file_named(fields.folder(), file);
  return spec;
}

}  // namespace sx::experiment
