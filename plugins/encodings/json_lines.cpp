#include "plugins/encodings/json_lines.hpp"

#include <fmt/format.h>
#include <simdjson.h>

#include "plugins/encodings/buffer.hpp"
#include "plugins/encodings/json_faults.hpp"
#include "support/text.hpp"

namespace sx::encodings {
namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;

constexpr std::string_view blanks = " \t\r";

[[noreturn]] void reject(element value, std::string_view reason) {
  throw std::runtime_error(fmt::format("{} {}", excerpt(simdjson::minify(value)), reason));
}

}  // namespace

// A JSON number or boolean, or nested lists of them, as an array.
class Flattener {
 public:
  sx_array flatten(element value) {
    integers_.clear();
    reals_.clear();
    flags_.clear();
    measure(value);
    collect(value, 0);
    if (!flags_.empty()) {
      if (!integers_.empty() || !reals_.empty()) reject(value, "mixes numbers and booleans");
      return stored_as(SX_STORED_BOOL, flags_.data());
    }
    return reals_.empty() ? stored_as(SX_STORED_I64, integers_.data())
                          : stored_as(SX_STORED_F64, reals_.data());
  }

 private:
  sx_array stored_as(sx_storage storage, const void* elements) {
    array_.storage = storage;
    array_.elements = elements;
    return array_;
  }

  // The first list at each depth gives the shape, which `collect` holds the others to.
  void measure(element value) {
    array_ = {};
    for (simdjson::dom::array list; value.get(list) == simdjson::SUCCESS; value = *list.begin()) {
      if (array_.rank == SX_MAX_RANK) reject(value, "is nested too deeply");
      array_.dims[array_.rank++] = length_of(list);
      if (list.size() == 0) break;
    }
  }

  static int64_t length_of(simdjson::dom::array list) {
    constexpr size_t saturated_size = 0xFFFFFF;
    if (list.size() < saturated_size) return int64_t(list.size());
    int64_t length = 0;
    for (auto item = list.begin(); item != list.end(); ++item) ++length;
    return length;
  }

  void collect(element value, int axis) {
    if (axis == array_.rank) return collect_scalar(value);
    simdjson::dom::array list;
    if (value.get(list) != simdjson::SUCCESS || length_of(list) != array_.dims[axis]) {
      reject(value, fmt::format("is not a list of {}, as those before it are", array_.dims[axis]));
    }
    if (axis + 1 == array_.rank) {
      for (const element item : list) collect_scalar(item);
    } else {
      for (const element item : list) collect(item, axis + 1);
    }
  }

  void collect_scalar(element value) {
    const element_type type = value.type();
    if (type == element_type::INT64 && reals_.empty()) {
      integers_.push_back(value.get_int64().value_unsafe());
    } else if (value.is_number()) {
      if (reals_.empty()) reals_.assign(integers_.begin(), integers_.end());
      reals_.push_back(value.get_double().value_unsafe());
    } else if (type == element_type::BOOL) {
      flags_.push_back(uint8_t(value.get_bool().value_unsafe()));
    } else {
      reject(value, "is not a number");
    }
  }

  sx_array array_{};
  std::vector<int64_t> integers_;  // until the first number that is not one
  std::vector<double> reals_;
  std::vector<uint8_t> flags_;
};

struct JsonLines::State {
  explicit State(std::unique_ptr<Input> input)
      : buffer(std::move(input), simdjson::SIMDJSON_PADDING) {}

  Buffer buffer;
  int64_t line_number = 0;
  simdjson::dom::parser parser;
  std::vector<const char*> keys;
  std::vector<element> values;
  std::vector<Flattener> flatteners;  // one for each column, so that their arrays last together
  bool had_non_finite = false;        // which now read as null

  std::optional<std::string_view> next_line(sx_block& block) {
    try {
      return buffer.line();
    } catch (const std::length_error&) {
      block.number = line_number + 1;  // unlike damage to the file, this is the line's fault
      throw;
    }
  }

  element parse_loosely(std::string_view line) {
    const std::string strict = as_strict_json(line);
    element record;
    if (const auto failure = parser.parse(strict).get(record)) {
      const std::string fault = json_fault(strict);
      throw std::runtime_error(fault.empty() ? simdjson::error_message(failure) : fault);
    }
    had_non_finite = line.find("NaN") != std::string_view::npos ||
                     line.find("Infinity") != std::string_view::npos;
    return record;
  }

  void parse(std::string_view line) {
    if (keys.empty() && line[line.find_first_not_of(blanks)] == '[') {
      throw std::runtime_error(
          "this is a JSON list; put each object on a line, as `jq -c '.[]'` does");
    }
    had_non_finite = false;
    element record;
    if (parser.parse(line.data(), line.size(), false).get(record) != simdjson::SUCCESS) {
      record = parse_loosely(line);
    }
    simdjson::dom::object object;
    if (record.get(object) != simdjson::SUCCESS) reject(record, "is not a JSON object");
    keys.clear();
    values.clear();
    for (auto member = object.begin(); member != object.end(); ++member) {
      keys.push_back(member.key_c_str());
      values.push_back(member.value());
    }
    flatteners.resize(std::max(flatteners.size(), keys.size()));
  }
};

JsonLines::JsonLines(std::unique_ptr<Input> input)
    : state_(std::make_unique<State>(std::move(input))) {}

JsonLines::~JsonLines() = default;

void JsonLines::next(sx_block& block) {
  std::string_view line;
  while (line.find_first_not_of(blanks) == std::string_view::npos) {
    block.offset = state_->buffer.offset();
    const std::optional<std::string_view> found = state_->next_line(block);
    if (!found) return;
    ++state_->line_number;
    line = support::without_byte_order_mark(*found);  // concatenated files have them anywhere
  }
  block.number = state_->line_number;
  state_->parse(line);
  block.columns = state_->keys.data();
  block.column_count = uint32_t(state_->keys.size());
}

sx_array JsonLines::read(uint32_t column) {
  const element value = state_->values.at(column);
  if (std::string_view text; value.get(text) == simdjson::SUCCESS) {
    return {SX_STORED_TEXT, 1, {std::ssize(text)}, std::span(text).data()};
  }
  try {
    return state_->flatteners.at(column).flatten(value);
  } catch (const std::runtime_error& failure) {
    if (!state_->had_non_finite) throw;
    throw std::runtime_error(fmt::format("{}; NaN and Infinity count as null", failure.what()));
  }
}

void JsonLines::seek(int64_t offset, int64_t number) {
  state_->buffer.skip_to(offset);
  state_->line_number = number - 1;
}

}  // namespace sx::encodings
