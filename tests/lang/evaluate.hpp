// Evaluates programs, and computes their tensors on the reference back end.
#pragma once

#include <string>
#include <vector>

namespace sx::test {

// The last value of a program in a file called test.sx. A tensor is shown as "f32[2] 1 2.5", with
// five significant digits.
std::string evaluate(const std::string& program);

struct Example {
  std::string program;
  std::string value;
};

// `preamble` comes before each program.
void expect_values(const std::vector<Example>& examples, const std::string& preamble = "");

}  // namespace sx::test
