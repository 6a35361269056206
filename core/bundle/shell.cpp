#include "core/bundle/shell.hpp"

#include <array>
#include <cstdio>
#include <system_error>

#include "core/base/error.hpp"

namespace sx::bundle {

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text) word += letter == '\'' ? "'\\''" : std::string(1, letter);
  return word + "'";
}

std::string output_of(const std::string& script, const std::string& failure) {
  FILE* pipe = popen(("exec 2>&1 </dev/null\n" + script).c_str(), "r");
  if (pipe == nullptr) throw std::system_error(errno, std::generic_category(), failure);
  std::string output;
  std::array<char, 4096> chunk{};
  while (std::fgets(chunk.data(), chunk.size(), pipe) != nullptr) output += chunk.data();
  if (output.ends_with('\n')) output.pop_back();
  if (pclose(pipe) != 0) throw Error(failure + ":\n" + output);
  return output;
}

}  // namespace sx::bundle
