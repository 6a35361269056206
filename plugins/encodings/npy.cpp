// "npy": one NumPy array, as a table with the records along its first axis.
#include <fmt/core.h>

#include <charconv>
#include <cstring>
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/array_file.hpp"
#include "plugins/encodings/byte_order.hpp"
#include "support/array.hpp"

namespace {

using namespace sx;

[[noreturn]] void fail_in_header() { throw std::runtime_error("the NPY header is damaged"); }

// Removes all before the elements from `file`, and returns the Python dict in it.
std::string_view take_header(std::string_view& file) {
  if (file.starts_with("PK")) {
    throw std::runtime_error("this is a zip archive, as numpy.savez writes; use numpy.save");
  }
  if (!file.starts_with("\x93NUMPY")) throw std::runtime_error("this is not an NPY file");
  if (file.size() < 12 || file[6] < 1 || file[6] > 3) fail_in_header();
  const size_t start = file[6] == 1 ? 10 : 12;
  uint32_t length = 0;
  std::memcpy(&length, &file[8], start - 8);
  if (start + length > file.size()) fail_in_header();
  const std::string_view header = file.substr(start, length);
  file.remove_prefix(start + length);
  return header;
}

std::string_view without_start(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

// The header from the value of `key` on.
std::string_view value_of(std::string_view header, std::string_view key) {
  const size_t colon = header.find(':', header.find(key));
  if (colon == std::string_view::npos) fail_in_header();
  return without_start(header.substr(colon + 1), " '\"");
}

// Such as "<f4".
sx_storage parse_storage(std::string_view descr) {
  constexpr std::pair<std::string_view, sx_storage> storages[] = {
      {"b1", SX_STORED_BOOL}, {"u1", SX_STORED_U8},  {"i1", SX_STORED_I8},  {"u2", SX_STORED_U16},
      {"i2", SX_STORED_I16},  {"u4", SX_STORED_U32}, {"i4", SX_STORED_I32}, {"u8", SX_STORED_U64},
      {"i8", SX_STORED_I64},  {"f2", SX_STORED_F16}, {"f4", SX_STORED_F32}, {"f8", SX_STORED_F64}};
  if (descr.starts_with('[')) throw std::runtime_error("the array is structured, not of numbers");
  descr = descr.substr(0, descr.find_first_of("'\""));
  for (const auto& [name, storage] : storages) {
    if (without_start(descr, "<>|=") == name) return storage;
  }
  throw std::runtime_error(fmt::format(
      "the dtype {} is not bool, an integer, or a float of 16 to 64 bits", descr.substr(0, 20)));
}

// Such as "(3, 4)".
void parse_shape(std::string_view text, sx_array& array) {
  while (!(text = without_start(text, "(, L")).starts_with(')')) {
    if (array.rank == SX_MAX_RANK) throw std::runtime_error("the array has more than 8 axes");
    int64_t& size = array.dims[array.rank++];
    const auto [end, failure] = std::from_chars(text.begin(), text.end(), size);
    if (failure != std::errc() || size < 0) fail_in_header();
    text = {end, text.end()};
  }
}

std::string in_row_major_order(std::string_view elements, const sx_array& array) {
  const int64_t width = size_of(array.storage);
  const Shape strides = strides_of(shape_of(array));
  std::string ordered(elements.size(), 0);
  for (int64_t from = 0; from * width < std::ssize(elements); ++from) {
    int64_t to = 0;
    for (int64_t axis = 0, rest = from; axis < array.rank; rest /= array.dims[axis++]) {
      to += rest % array.dims[axis] * strides[axis];
    }
    std::memcpy(&ordered[to * width], &elements[from * width], size_t(width));
  }
  return ordered;
}

class Reader : public encodings::ArrayFile {
 public:
  static constexpr const char* unit = "record";

  explicit Reader(const char* path) : ArrayFile(path, "array") {
    std::string_view elements = file_.bytes();
    const std::string_view header = take_header(elements);
    const std::string_view descr = value_of(header, "descr");
    array_.storage = parse_storage(descr);
    parse_shape(value_of(header, "shape"), array_);
    const std::optional<int64_t> expected = support::declared_bytes(array_);
    if (!expected) fail_in_header();
    if (expected != std::ssize(elements)) {
      throw std::runtime_error(fmt::format("the shape {} needs {} bytes, but {} follow the header",
                                           to_string(shape_of(array_)), *expected,
                                           elements.size()));
    }
    if (value_of(header, "fortran_order").starts_with("True") && expected > 0) {
      elements = copy_ = in_row_major_order(elements, array_);
    }
    if (descr.starts_with('>')) {
      if (copy_.empty()) copy_ = elements;
      encodings::swap_bytes(copy_, size_of(array_.storage));
      elements = copy_;
    }
    array_.elements = elements.data();
  }

 private:
  std::string copy_;  // of an array that is not stored as the host reads it
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_encoding<Reader>("npy")); });
}
