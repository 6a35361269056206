// "gpt2": GPT-2's byte-pair encoding, from the user's two vocabulary files.
#include <fmt/format.h>

#include <sexpgpu/plugin.hpp>
#include <sexpgpu/tokenizer.hpp>

#include "plugins/tokenizers/vocabulary.hpp"
#include "plugins/tokenizers/words.hpp"

namespace {

using namespace sx::tokenizers;

// No text after this many more bytes changes a word: the marker and a character each side fit.
constexpr size_t reach = 32;
constexpr size_t longest_character = 4;

class Gpt2 {
 public:
  explicit Gpt2(std::span<const char* const> files) {
    if (files.size() != 2) {
      throw std::runtime_error("the tokenizer `gpt2` takes two files: its ids, then its merges");
    }
    vocabulary_ = read_vocabulary(files[0], files[1]);
  }

  int32_t size() const { return int32_t(vocabulary_.tokens.size()); }
  int32_t end_of_text() const { return vocabulary_.end_of_text; }
  std::string_view decode(int32_t id) const { return vocabulary_.tokens.at(id); }

  void encode(std::string_view text, bool more_follows, sx_tokens& tokens) {
    const size_t valid = words_.valid_length(text);
    if (text.size() - valid >= (more_follows ? longest_character : 1)) {
      tokens.consumed = valid;
      throw std::runtime_error("the text is not UTF-8");
    }
    ids_.clear();
    const size_t limit = more_follows ? valid - std::min(valid, reach) : valid;
    add_text(text.substr(0, valid), limit, tokens.consumed);
    tokens.ids = ids_.data();
    tokens.count = ids_.size();
  }

 private:
  // A word met lately. Most of any text is a few thousand of them.
  struct Recent {
    std::string word;
    std::vector<int32_t> ids;
  };
  static constexpr size_t recent_count = 1 << 16;
  static constexpr size_t longest_recent = 64;

  // Adds the words that end by `limit`, and leaves `done` where the last of them does.
  void add_text(std::string_view text, size_t limit, size_t& done) {
    done = 0;
    size_t marker = text.find(end_of_text_marker);
    while (done < limit) {
      if (done == marker) {
        ids_.push_back(vocabulary_.end_of_text);
        done += end_of_text_marker.size();
        marker = text.find(end_of_text_marker, done);
        continue;
      }
      const std::string_view word = words_.first(text.substr(done, marker - done));
      if (done + word.size() > limit) break;
      add_word(word);
      done += word.size();
    }
  }

  void add_word(std::string_view word) {
    const size_t slot = std::hash<std::string_view>()(word) % recent_count;
    Recent& recent = word.size() <= longest_recent ? recent_[slot] : long_word_;
    if (recent.word != word) {
      expect_known_bytes(word);
      recent.word = word;
      recent.ids.clear();
      for (const char byte : word) recent.ids.push_back(vocabulary_.byte_ids[uint8_t(byte)]);
      vocabulary_.merges.apply(recent.ids);
    }
    ids_.insert(ids_.end(), recent.ids.begin(), recent.ids.end());
  }

  void expect_known_bytes(std::string_view word) const {
    for (const unsigned char byte : word) {
      if (vocabulary_.byte_ids[byte] != no_id) continue;
      throw std::runtime_error(fmt::format(
          "the vocabulary has no token for the byte 0x{:02X}, in {:?}", byte, word.substr(0, 40)));
    }
  }

  Vocabulary vocabulary_;
  Words words_;
  std::vector<Recent> recent_{recent_count};
  Recent long_word_;
  std::vector<int32_t> ids_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_tokenizer<Gpt2>("gpt2")); });
}
