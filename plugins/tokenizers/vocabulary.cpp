#include "plugins/tokenizers/vocabulary.hpp"

#include <fmt/core.h>

#include <nlohmann/json.hpp>

#include "support/file.hpp"
#include "support/text.hpp"

namespace sx::tokenizers {
namespace {

using Ids = std::unordered_map<std::string, int32_t>;  // by the tokens as the files spell them

[[noreturn]] void fail(const std::string& place, std::string_view problem) {
  throw std::runtime_error(fmt::format("{}: {}", place, problem));
}

std::string_view text_of(const std::string& path, const support::MappedFile& file) {
  if (const char* kind = support::foreign_kind(file.bytes())) {
    fail(path, fmt::format("the file is {}, not UTF-8 text", kind));
  }
  return support::without_byte_order_mark(file.bytes());
}

// The files spell each byte as a visible character: itself in Latin-1, or else one from U+0100 on.
std::array<std::string, 256> byte_spellings() {
  std::array<std::string, 256> spellings;
  int stand_in = 0x100;
  for (int byte = 0; byte < 256; ++byte) {
    const bool is_visible = (byte > 0x20 && byte < 0x7F) || (byte > 0xA0 && byte != 0xAD);
    const int code = is_visible ? byte : stand_in++;
    spellings[byte] = code < 0x80 ? std::string{char(code)}
                                  : std::string{char(0xC0 | code >> 6), char(0x80 | (code & 0x3F))};
  }
  return spellings;
}

Ids read_ids(const std::string& path) {
  const support::MappedFile file(path);
  nlohmann::json json;
  try {
    json = nlohmann::json::parse(text_of(path, file));
  } catch (const nlohmann::json::exception& error) {
    const std::string_view message = error.what();  // after a code in brackets
    fail(path, fmt::format("this must be encoder.json or vocab.json, but is not JSON: {}",
                           message.substr(message.find(' ') + 1, 200)));
  }
  if (!json.is_object()) fail(path, "this must be a JSON object from tokens to their ids");
  Ids ids;
  std::vector<bool> is_taken(json.size());
  for (const auto& [token, id] : json.items()) {
    if (!id.is_number_unsigned() || id >= json.size() || is_taken[id]) {
      fail(path,
           fmt::format("the token \"{}\" needs an id of its own, from 0 to {}, not {:.40}", token,
                       json.size() - 1, id.is_primitive() ? id.dump() : id.type_name()));
    }
    is_taken[id] = true;
    ids.emplace(token, id);
  }
  return ids;
}

std::string_view take_word(std::string_view& line) {
  line.remove_prefix(std::min(line.find_first_not_of(" \t"), line.size()));
  const std::string_view word = line.substr(0, line.find_first_of(" \t"));
  line.remove_prefix(word.size());
  return word;
}

// Calls `visit` with the number and the two tokens of each line.
template <class Visit>
void read_merges(const std::string& path, const Visit& visit) {
  const support::MappedFile file(path);
  std::string_view text = text_of(path, file);
  for (int64_t number = 1; !text.empty(); ++number) {
    std::string_view line = text.substr(0, text.find_first_of("\r\n"));
    text.remove_prefix(line.size());
    text.remove_prefix(text.starts_with("\r\n") ? 2 : std::min<size_t>(1, text.size()));
    const std::string left(take_word(line));
    const std::string right(take_word(line));
    if (left.empty() || left.starts_with("#version")) continue;
    if (right.empty() || !take_word(line).empty()) {
      fail(fmt::format("{}, line {}", path, number), "a merge must be two tokens, and no more");
    }
    visit(number, left, right);
  }
}

}  // namespace

Vocabulary read_vocabulary(const std::string& ids_path, const std::string& merges_path) {
  const Ids ids = read_ids(ids_path);
  Vocabulary vocabulary;
  std::vector<std::string>& tokens = vocabulary.tokens;
  tokens.resize(ids.size());
  const auto define = [&](const std::string& spelling, std::string_view bytes) {
    if (!ids.contains(spelling)) fail(ids_path, fmt::format("there is no token \"{}\"", spelling));
    tokens[ids.at(spelling)] = bytes;
    return ids.at(spelling);
  };
  const auto spellings = byte_spellings();
  for (int byte = 0; byte < 256; ++byte) {
    vocabulary.byte_ids[byte] =
        ids.contains(spellings[byte]) ? define(spellings[byte], std::string{char(byte)}) : no_id;
  }
  vocabulary.end_of_text = define(std::string(end_of_text_marker), end_of_text_marker);

  read_merges(merges_path, [&](int64_t line, const std::string& left, const std::string& right) {
    const auto id_of = [&](const std::string& token, bool is_part) {
      const auto found = ids.find(token);
      if (found != ids.end() && !(is_part && tokens[found->second].empty())) return found->second;
      fail(fmt::format("{}, line {}", merges_path, line),
           found == ids.end() ? fmt::format("\"{}\" is not a token of {}", token, ids_path)
                              : fmt::format("no earlier line makes \"{}\"", token));
    };
    const int32_t first = id_of(left, true);
    const int32_t second = id_of(right, true);
    const int32_t joined = id_of(left + right, false);
    tokens[joined] = tokens[first] + tokens[second];
    vocabulary.merges.add(first, second, joined);
  });

  // Merges that were cut short would give other ids without a sign. Special tokens need no merge.
  for (const auto& [token, id] : ids) {
    if (!tokens[id].empty()) continue;
    if (token.size() < 3 || !((token.starts_with('<') && token.ends_with('>')) ||
                              (token.starts_with('[') && token.ends_with(']')))) {
      fail(merges_path,
           fmt::format("no line makes \"{}\" of {}: the file is incomplete, or belongs "
                       "to another vocabulary",
                       token, ids_path));
    }
    tokens[id] = token;
  }
  return vocabulary;
}

}  // namespace sx::tokenizers
