// A stream with a JSON object on each line, whose keys are the columns.
#pragma once

#include <memory>
#include <sexpgpu/encoding.hpp>

#include "plugins/encodings/input.hpp"

namespace sx::encodings {

class JsonLines {
 public:
  static constexpr bool is_table = false;
  static constexpr const char* unit = "line";

  explicit JsonLines(std::unique_ptr<Input> input);
  ~JsonLines();

  void next(sx_block& block);
  sx_array read(uint32_t column);
  void seek(int64_t offset, int64_t number);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace sx::encodings
