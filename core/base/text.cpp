#include "core/base/text.hpp"

#include <nlohmann/json.hpp>

namespace sx {

std::pair<std::string, std::string> split_at_colon(const std::string& text) {
  const size_t colon = text.find(':');
  return {text.substr(0, colon), colon == std::string::npos ? "" : text.substr(colon + 1)};
}

std::string as_json_string(const std::string& text) {
  return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
}

std::string as_valid_utf8(const std::string& text) {
  return nlohmann::json::parse(as_json_string(text));
}

}  // namespace sx
