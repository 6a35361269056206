#include "tests/fuzz/records.hpp"

#include <random>

#include "core/data/open.hpp"
#include "tests/fuzz/fuzzer.hpp"

namespace sx::fuzz {
namespace {

using namespace data;

void read_some(const LoaderSpec& loader) {
  Opener opener(loader, plugins());
  const SourcePointer source = opener.open(0);
  Batch batch(1);
  batch.append(*source, 0, 8);
  batch.append(*source, source->size() - 1, 2);
}

// That of the column, if a run file could declare it and its records are small.
Shape record_shape(const sx_array& array, bool is_table) {
  Shape shape = shape_of(array);
  if (is_table && !shape.empty()) shape.erase(shape.begin());
  double count = 1;
  for (const int64_t size : shape) count *= double(size);
  return count >= 1 && count <= 1000 ? shape : Shape{2};
}

}  // namespace

void read_records(const std::string& encoding, std::string_view bytes) {
  const std::string path = write_scratch("data", bytes);
  const DataFile file{&path, &plugins().encoding(encoding)};
  Reader reader(file);
  if (!reader.next()) return;
  std::minstd_rand random(std::hash<std::string_view>()(bytes));
  const auto below = [&](size_t end) { return int64_t(random() % end); };
  FieldSpec field{.name = "x", .pad = 0, .truncate = true};
  SourceSpec source{FilesSpec{"", {path}, encoding}};
  Shape shape = record_shape(reader.read(field, reader.column_for(field)), file.encoding->is_table);
  if (below(3) == 0) {
    shape = {1 + below(4)};
    source = {WindowsSpec{std::make_shared<SourceSpec>(source), shape[0], 1 + below(4)}};
  } else if (!shape.empty() && below(2) == 0) {
    shape[0] = 1 + below(4);
  }
  field.type = Type(sx_dtype(below(dtype_names.size())), shape);
  // A stream's shuffle takes a large buffer, and sees no more of the file than reading does.
  const bool shuffle = file.encoding->is_table != 0 && below(2) == 0;
  read_some({{source}, {field}, 1, below(2) == 0, shuffle});
}

}  // namespace sx::fuzz
