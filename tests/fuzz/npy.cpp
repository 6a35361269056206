// NumPy's files.
#include "tests/fuzz/fuzzer.hpp"
#include "tests/fuzz/records.hpp"

namespace sx::fuzz {

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  const std::string first = "\x93NUMPY\1\0\0\0"s;
  const std::string second = "\x93NUMPY\2\0\0\0\0\0"s;
  const std::string elements = bytes_of<int32_t>({0, 1, 2, 3, 4, 5});
  return {first + "{'descr': '<i4', 'fortran_order': False, 'shape': (2, 3), }\n" + elements,
          first + "{'descr': '>f2', 'fortran_order': True, 'shape': (2, 3, 2), }\n" + elements,
          first + "{'descr': '<f8', 'fortran_order': True, 'shape': (3, 0, 1), }\n",
          second + "{'descr': '|b1', 'fortran_order': False, 'shape': (24L,), }\n" + elements};
}

void parse(std::string_view input) {
  read_records("npy", with_header_length(input, 8, input.starts_with("\x93NUMPY\1") ? 2 : 4));
}

}  // namespace sx::fuzz
