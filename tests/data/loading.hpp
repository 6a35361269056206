// Short ways to write loaders and read all that they give.
#pragma once

#include <gmock/gmock.h>
#include <zlib.h>

#include "core/data/loader.hpp"
#include "core/host/plugins.hpp"
#include "tests/support/scratch.hpp"

namespace sx::test {

using Ints = std::vector<int32_t>;

inline data::SourceSpec files(const std::string& pattern, const std::string& encoding) {
  return {data::FilesSpec{"", {pattern}, encoding}};
}

inline data::SourceSpec windows_of(const data::SourceSpec& source, int64_t size, int64_t stride) {
  return {data::WindowsSpec{std::make_shared<data::SourceSpec>(source), size, stride}};
}

inline data::SourceSpec portion_of(const data::SourceSpec& source, double from, double to) {
  return {data::PortionSpec{std::make_shared<data::SourceSpec>(source), from, to}};
}

inline data::SourceSpec take_of(const data::SourceSpec& source, int64_t count) {
  return {data::TakeSpec{std::make_shared<data::SourceSpec>(source), count}};
}

inline std::string gzipped(const std::string& bytes) {
  gzFile file = gzopen("member.gz", "wb1");
  gzwrite(file, bytes.data(), unsigned(bytes.size()));
  gzclose(file);
  return read_file("member.gz");
}

// A loader of one field, :x.
inline data::LoaderSpec loader_of(const data::SourceSpec& source, const Shape& shape,
                                  sx_dtype dtype = SX_I32) {
  return {.sources = {source}, .fields = {{"x", "", Type(dtype, shape)}}, .batch_size = 1};
}

template <class Element = int32_t>
std::vector<Element> elements_of(const data::Batch& batch, size_t field = 0) {
  std::vector<Element> elements(batch.columns[field].size() / sizeof(Element));
  std::ranges::copy(batch.columns[field], reinterpret_cast<std::byte*>(elements.data()));
  return elements;
}

class Loading : public InScratchFolder {
 protected:
  data::Loader open(const data::LoaderSpec& spec, int64_t seed = 0) {
    return {spec, plugins_, seed};
  }

  template <class Element = int32_t>
  std::vector<Element> read_all(const data::LoaderSpec& spec) {
    return elements_of<Element>(open(spec).next(1'000'000));
  }

  std::string failure_reading(const data::LoaderSpec& spec) {
    return failure_of([&] { read_all<char>(spec); });
  }

  host::Plugins plugins_{std::vector<fs::path>()};
};

}  // namespace sx::test
