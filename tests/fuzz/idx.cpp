// IDX files, gzipped or not.
#include "tests/fuzz/fuzzer.hpp"
#include "tests/fuzz/records.hpp"

namespace sx::fuzz {

std::vector<std::string> seeds() {
  return {bytes_of<char>({0, 0, 0x08, 1, 0, 0, 0, 3, 1, 2, 3}),
          bytes_of<char>({0, 0, 0x0B, 2, 0, 0, 0, 2, 0, 0, 0, 2, 0, 1, 0, 2, 0, 3, 0, 4}),
          bytes_of<char>({0, 0, 0x0D, 3, 0, 0, 0, 1, 0, 0, 0, 1, 0, 0, 0, 1, 0x40, 0, 0, 0}),
          // A gzip member with one uncompressed block.
          bytes_of<uint8_t>({0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 3, 1, 10, 0, 0xF5, 0xFF}) +
              bytes_of<char>({0, 0, 0x08, 1, 0, 0, 0, 2, 1, 2}) +
              bytes_of<uint32_t>({0x6289fc74, 10})};
}

void parse(std::string_view input) { read_records("idx", input); }

}  // namespace sx::fuzz
