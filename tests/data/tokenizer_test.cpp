// Tokenizers, and the sources that read text.
#include "core/data/tokenizer.hpp"

#include <fmt/core.h>

#include <random>

#include "tests/data/loading.hpp"

namespace sx::data {
namespace {

using namespace test;
using testing::StartsWith;

// A vocabulary in GPT-2's files, in which each byte is its own id and the merges count from 256.
class Gpt2 : public Loading {
 protected:
  enum : int32_t { bc = 256, ab, aa, space_ab, e_acute, two_spaces, apostrophe_s, a_one, end };

  Gpt2() {
    std::string ids = "{";
    int stand_in = 0x100;
    for (int byte = 0; byte < 256; ++byte) {
      const bool is_visible = (byte > 32 && byte < 127) || (byte > 160 && byte != 173);
      ids += fmt::format(R"("\u{:04x}": {}, )", is_visible ? byte : stand_in++, byte);
    }
    write_file("ids", ids + R"("bc": 256, "ab": 257, "aa": 258, "Ġab": 259, "Ã©": 260, "ĠĠ": 261,
                               "'s": 262, "a1": 263, "<|endoftext|>": 264})");
    write_file("merges", merges_);
  }

  Ints encode(std::string_view text) {
    Tokenizer tokenizer(spec_, plugins_);
    const auto ids = tokenizer.encode(text);
    return {ids.begin(), ids.end()};
  }

  SourceSpec tokenized(const std::string& encoding, const std::string& text) const {
    write_file("a", text);
    return {FilesSpec{"", {"a"}, encoding, spec_}};
  }

  const std::string merges_ = "#version: 0.2\nb c\na b\na a\nĠ ab\nÃ ©\nĠ Ġ\n' s\na 1\n";
  const TokenizerSpec spec_{"gpt2", {"ids", "merges"}};
};

TEST_F(Gpt2, MergesByRankInsideWords) {
  EXPECT_EQ(encode(""), Ints{});
  EXPECT_EQ(encode("abc"), (Ints{'a', bc}));
  EXPECT_EQ(encode("aaaaa"), (Ints{aa, aa, 'a'}));
  EXPECT_EQ(encode("a1"), (Ints{'a', '1'}));
  EXPECT_EQ(encode("é's   ab  "), (Ints{e_acute, apostrophe_s, two_spaces, space_ab, two_spaces}));
  EXPECT_EQ(encode("a  <|endoftext|>b"), (Ints{'a', two_spaces, end, 'b'}));
  EXPECT_EQ(encode(std::string(1 << 18, 'a')), Ints(1 << 17, aa));
}

TEST_F(Gpt2, ATextHasTheSameIdsWhereverItIsCutAndDecodesToItself) {
  const std::array parts{"a",  "b", "c", " ", "  ",     "\n",           "é",
                         "😀", "'", "s", "1", "\u3000", "<|endoftext|>"};
  std::mt19937 random(1);
  std::string text;
  while (text.size() < 400) text += parts.at(random() % parts.size());
  const Ints whole = encode(text);

  Tokenizer tokenizer(spec_, plugins_);
  for (size_t cut = 0; cut <= text.size(); ++cut) {
    size_t consumed = 0;
    const auto start = tokenizer.encode(text.substr(0, cut), true, consumed);
    Ints ids(start.begin(), start.end());
    std::ranges::copy(tokenizer.encode(text.substr(consumed)), std::back_inserter(ids));
    ASSERT_EQ(ids, whole) << cut;
  }
  std::string decoded;
  for (const int32_t id : whole) decoded += tokenizer.decode(id);
  EXPECT_EQ(decoded, text);
  EXPECT_EQ(tokenizer.size(), 265);
  EXPECT_EQ(tokenizer.end_of_text(), end);
  EXPECT_EQ(failure_of([&] { tokenizer.decode(265); }),
            "the id 265 is not one of the tokenizer's 265");
}

TEST_F(Gpt2, HowTheVocabularyWasSavedChangesNothing) {
  write_file("ids", "\xEF\xBB\xBF" + read_file("ids") + "\r\n");
  write_file("merges",
             "\xEF\xBB\xBF"
             "b c\r\n\r\na b \r\na a\r\nĠ ab\r\nÃ ©\r\nĠ Ġ\r\n' s\r\na 1");
  EXPECT_EQ(encode("abc ab"), (Ints{'a', bc, space_ab}));
}

TEST_F(Gpt2, AVocabularyThatIsNotWholeIsAnError) {
  const auto complaint = [&](const std::string& merges) {
    write_file("merges", merges);
    return failure_of([&] { encode(""); });
  };
  EXPECT_THAT(complaint(merges_.substr(0, merges_.size() - 4)),
              StartsWith("merges: no line makes \"a1\" of ids"));
  EXPECT_EQ(complaint(merges_ + "c c\n"), "merges, line 10: \"cc\" is not a token of ids");
  EXPECT_EQ(complaint("a\n"), "merges, line 1: a merge must be two tokens, and no more");
  write_file("ids", R"({"a": 0, "b": 0})");
  EXPECT_EQ(complaint(merges_), "ids: the token \"b\" needs an id of its own, from 0 to 1, not 0");
  write_file("ids", merges_);
  EXPECT_THAT(complaint(merges_), StartsWith("ids: this must be encoder.json or vocab.json"));
}

TEST_F(Gpt2, AVocabularyNeedsOnlyTheBytesOfTheText) {
  write_file("ids", R"({"<|endoftext|>": 0, "a": 1, "b": 2, "Ġ": 3, "ab": 4})");
  write_file("merges", "a b\n");
  EXPECT_EQ(encode("ab ba"), (Ints{4, 3, 2, 1}));
  EXPECT_EQ(failure_reading(loader_of(tokenized("text", "ab abc"), {})),
            "a, byte 3: the vocabulary has no token for the byte 0x63, in \" abc\"");
}

TEST_F(Gpt2, ATextFileGivesTheIdsOfItsWholeTextHoweverItWasSaved) {
  std::string clean = std::string(40'000, 'a');
  std::string saved = "\xEF\xBB\xBF" + clean;
  for (int i = 0; i < 5000; ++i) {
    clean += "é abc  \n\n";
    saved += "é abc  \r\n\r\n";
  }
  const LoaderSpec spec = loader_of(tokenized("text", saved), {});
  EXPECT_EQ(read_all(spec), encode(clean));
  EXPECT_EQ(open(spec).known_size(), encode(clean).size());
}

TEST_F(Gpt2, TextThatIsNotUtf8IsNamed) {
  EXPECT_EQ(failure_reading(loader_of(tokenized("text", "a\r\ncaf\xE9 au lait"), {})),
            "a, byte 7: the text is not UTF-8");
  EXPECT_EQ(failure_reading(loader_of(tokenized("text", "\xFF\xFE"), {})),
            "a: the file is UTF-16, not UTF-8 text");
  EXPECT_EQ(failure_reading(loader_of(tokenized("u16", "ab"), {})),
            "a, field :x: the column holds numbers, so it takes no :tokenizer");
}

TEST_F(Gpt2, WindowsEndEachDocumentAndFieldsDoNot) {
  const SourceSpec documents =
      tokenized("jsonl", "{\"x\": \"abc\"}\n{\"x\": \"\"}\n{\"x\": \"\\u00e9\"}");
  EXPECT_EQ(read_all(loader_of(windows_of(documents, 3, 3), {3})),
            (Ints{'a', bc, end, end, e_acute, end}));
  LoaderSpec padded = loader_of(documents, {2});
  padded.fields[0].pad = -1;
  EXPECT_EQ(read_all(padded), (Ints{'a', bc, -1, -1, e_acute, -1}));
}

TEST_F(Gpt2, PairsIgnoreThePromptAndThePadding) {
  write_file("a", "{\"q\": \"a\", \"a\": \"b\"}\n{\"q\": \"xy\", \"a\": \"zz\"}");
  PairsSpec pairs{std::make_shared<SourceSpec>(files("a", "jsonl")),
                  {{"prompt", "q", Type(SX_I32, {})}, {"completion", "a", Type(SX_I32, {})}},
                  spec_,
                  4};
  LoaderSpec spec{
      .sources = {{pairs}},
      .fields = {{"tokens", "", Type(SX_I32, {4})}, {"y", "labels", Type(SX_I32, {4})}}};
  EXPECT_THAT(
      failure_reading(spec),
      StartsWith("a, line 2: the pair has 5 tokens with its end of text, but the :size is 4"));
  pairs.truncate = true;
  spec.sources = {{pairs}};
  Loader loader = open(spec);
  const Batch& batch = loader.next(3);
  EXPECT_EQ(elements_of(batch), (Ints{'a', 'b', end, end, 'x', 'y', 'z', 'z'}));
  EXPECT_EQ(elements_of(batch, 1), (Ints{-100, 'b', end, -100, -100, -100, 'z', 'z'}));
  EXPECT_EQ(Names(loader.files().begin(), loader.files().end()), (Names{"a", "ids", "merges"}));

  write_file("a", R"({"q": [1, 2], "a": 42})");
  EXPECT_EQ(failure_reading(spec),
            "a, line 1, field :completion from \"a\": the value is neither text nor a list of ids; "
            "put it in quotes");
}

TEST_F(Loading, BytesAreTheirOwnIds) {
  Tokenizer tokenizer({"bytes"}, plugins_);
  EXPECT_THAT(tokenizer.encode("aé"), testing::ElementsAre('a', 0xC3, 0xA9));
  EXPECT_EQ(tokenizer.decode(0xC3), "\xC3");
  EXPECT_EQ(tokenizer.size(), 256);
}

}  // namespace
}  // namespace sx::data
