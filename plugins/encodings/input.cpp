#include "plugins/encodings/input.hpp"

#include <unistd.h>

#include <vector>

namespace sx::encodings {

void Input::skip(int64_t count) {
  std::vector<char> dropped(256 << 10);
  while (count > 0) {
    const size_t done = read(std::span(dropped).first(std::min(dropped.size(), size_t(count))));
    if (done == 0) throw std::runtime_error("the file has become shorter");
    count -= int64_t(done);
  }
}

void PlainFile::skip(int64_t count) {
  if (::lseek(file_.descriptor(), count, SEEK_CUR) < 0) file_.fail("seek in");
}

}  // namespace sx::encodings
