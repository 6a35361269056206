// What an experiment says about its data. Nothing here touches a file.
#pragma once

#include <filesystem>
#include <memory>
#include <sexpgpu/type.hpp>
#include <variant>

namespace sx::data {

struct SourceSpec;

struct TokenizerSpec {
  std::string name;
  std::vector<std::string> files;
  const sx_origin* origin = nullptr;
};

struct FilesSpec {
  std::filesystem::path folder;  // of the .sx file; relative patterns start here
  std::vector<std::string> patterns;
  std::string encoding;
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

struct SourceSpec {
  std::variant<FilesSpec, WindowsSpec, PortionSpec> kind;
  const sx_origin* origin = nullptr;
};

struct FieldSpec {
  std::string name;
  std::string column;  // "" without :from: the source's only column, else the one called `name`
  Type type;           // of one record
  const sx_origin* origin = nullptr;
};

struct LoaderSpec {
  std::vector<SourceSpec> sources;  // one after another
  std::vector<FieldSpec> fields;
  int64_t batch_size = 0;
  bool infinite = false;
  bool shuffle = false;
  const sx_origin* origin = nullptr;
};

}  // namespace sx::data
