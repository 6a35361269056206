// Changes Lisp, JSON or a Python literal a word or a list at a time, so that most mutants get past
// the syntax.
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace sx::fuzz {

class Mutator {
 public:
  // New parts come from `samples`, and from a list of extreme values.
  explicit Mutator(const std::vector<std::string>& samples);

  // Nothing if `text` has no list.
  std::optional<std::string> mutate(std::string_view text, unsigned seed) const;

 private:
  std::vector<std::string> words_;
  std::vector<std::string> lists_;
};

}  // namespace sx::fuzz
