// Words and commands for the POSIX shell.
#pragma once

#include <string>

namespace sx::bundle {

// One word that the shell leaves exactly as it is.
std::string shell_word(const std::string& text);

// What `script` prints. If it fails, an Error of `failure` and then that.
std::string output_of(const std::string& script, const std::string& failure);

}  // namespace sx::bundle
