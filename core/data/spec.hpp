// What an experiment says about its data. Nothing here touches a file.
#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <sexpgpu/type.hpp>
#include <variant>

namespace sx::data {

struct FieldSpec {
  std::string name;
  std::string column;  // "" without :from: the source's only column, else the one called `name`
  Type type;           // of one record
  const sx_origin* origin = nullptr;
  std::optional<double> pad;  // fills a first axis that is too short
  bool truncate = false;      // cuts one that is too long

  const std::string& column_or_name() const { return column.empty() ? name : column; }

  FieldSpec without_column() const { return {name, "", type, origin, pad, truncate}; }
};

struct TokenizerSpec {
  std::string name;
  std::vector<std::string> files;
  const sx_origin* origin = nullptr;
};

struct SourceSpec;

struct FilesSpec {
  std::filesystem::path folder;  // of the .sx file; relative patterns start here
  std::vector<std::string> patterns;
  std::string encoding;
  std::optional<TokenizerSpec> tokenizer;
};

struct WindowsSpec {
  std::shared_ptr<const SourceSpec> source;
  int64_t size = 0;
  int64_t stride = 0;
};

struct PortionSpec {
  std::shared_ptr<const SourceSpec> source;
  double from = 0;
  double to = 1;
};

struct TakeSpec {
  std::shared_ptr<const SourceSpec> source;
  int64_t count = 0;
};

struct PairsSpec {
  std::shared_ptr<const SourceSpec> source;
  std::vector<FieldSpec> texts;  // the prompt and the completion, as i32
  TokenizerSpec tokenizer;
  int64_t size = 0;
  bool truncate = false;
};

struct ColumnsSpec {
  std::vector<std::string> names;
  std::vector<SourceSpec> sources;

  const SourceSpec& source_of(const FieldSpec& field) const;
};

struct MixtureSpec {
  std::vector<double> weights;
  std::vector<SourceSpec> sources;
};

struct SourceSpec {
  std::variant<FilesSpec, WindowsSpec, PortionSpec, TakeSpec, PairsSpec, ColumnsSpec, MixtureSpec>
      kind;
  const sx_origin* origin = nullptr;
};

inline const SourceSpec& ColumnsSpec::source_of(const FieldSpec& field) const {
  return sources.at(size_t(std::ranges::find(names, field.column_or_name()) - names.begin()));
}

struct LoaderSpec {
  std::vector<SourceSpec> sources;  // one after another
  std::vector<FieldSpec> fields;
  int64_t batch_size = 0;
  bool infinite = false;
  bool shuffle = false;
  const sx_origin* origin = nullptr;

  const MixtureSpec* mixture() const { return std::get_if<MixtureSpec>(&sources.at(0).kind); }
};

}  // namespace sx::data
