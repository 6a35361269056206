#include <cmath>

#include "core/data/convert.hpp"
#include "tests/data/loading.hpp"

namespace sx::data {
namespace {

using namespace test;
using testing::ElementsAre;
using testing::StartsWith;

class Jsonl : public Loading {
 protected:
  static LoaderSpec holding(const std::string& text, const Shape& shape, sx_dtype dtype = SX_I32) {
    write_file("a.jsonl", text);
    LoaderSpec spec = loader_of(files("a.jsonl", "jsonl"), shape, dtype);
    spec.fields[0].column = "x";
    return spec;
  }

  // What is said of a second record, after a good one and a blank line.
  std::string complaint(const std::string& line, sx_dtype dtype = SX_I32) {
    return failure_reading(holding("{\"x\": [1, 0]}\n\n" + line, {2}, dtype));
  }
};

TEST_F(Jsonl, HowAFileWasSavedChangesNothing) {
  const std::string text =
      "\xEF\xBB\xBF{\"x\": [1, 2]}\r\n \t\r\n\n{\"note\": {\"x\": null}, \"x\": [3.0, 4e0]}\n"
      "\xEF\xBB\xBF  {\"\\u0078\":[5,6],\"text\":\"é\"}";
  EXPECT_EQ(read_all(holding(text, {2})), (Ints{1, 2, 3, 4, 5, 6}));
}

TEST_F(Jsonl, ReadsScalarsNestedListsAndBooleans) {
  EXPECT_THAT(read_all<float>(holding(R"({"x": [[1, 2.5], [-3, 4]]})", {2, 2}, SX_F32)),
              ElementsAre(1, 2.5, -3, 4));
  EXPECT_THAT(read_all<int64_t>(holding(R"({"x": 9007199254740993})", {}, SX_I64)),
              ElementsAre(9007199254740993));
  EXPECT_THAT(read_all<uint8_t>(holding(R"({"x": [true, false]})", {2}, SX_BOOL)),
              ElementsAre(1, 0));
}

TEST_F(Jsonl, ReadsLinesLongerThanItsBuffer) {
  std::string line = R"({"x": [0)";
  for (int i = 1; i < 50'000; ++i) line += ", " + std::to_string(i);
  const Ints read = read_all(holding(line + "]}\n" + line + "]}", {50'000}));
  ASSERT_EQ(read.size(), 100'000);
  EXPECT_EQ(read.back(), 49'999);
}

TEST_F(Jsonl, TheFirstRecordDecidesTheOnlyColumn) {
  write_file("a.jsonl", "{\"ids\": 1}\n{\"extra\": 9, \"ids\": 2}\n");
  EXPECT_EQ(read_all(loader_of(files("a.jsonl", "jsonl"), {})), (Ints{1, 2}));
}

TEST_F(Jsonl, AValueThatDoesNotFitIsNamedWithItsLine) {
  const std::string at = "a.jsonl, line 3, field :x: ";
  EXPECT_EQ(complaint(R"({"x": [1, 70000]})", SX_U8), at + "70000 does not fit :u8");
  EXPECT_EQ(complaint(R"({"x": [-1, 1]})", SX_U8), at + "-1 does not fit :u8");
  EXPECT_EQ(complaint(R"({"x": [1, 1.5]})"), at + "1.5 does not fit :i32");
  EXPECT_EQ(complaint(R"({"x": [1, 2147483648]})"), at + "2147483648 does not fit :i32");
  EXPECT_EQ(complaint(R"({"x": [1, 1e300]})", SX_F32), at + "1e+300 does not fit :f32");
  EXPECT_EQ(complaint(R"({"x": [1, 2]})", SX_BOOL), at + "2 does not fit :bool");
  EXPECT_EQ(complaint(R"({"x": [true, true]})"), at + "true does not fit :i32");
  EXPECT_EQ(complaint(R"({"x": [1, true]})"), at + "[1,true] mixes numbers and booleans");
  EXPECT_EQ(complaint(R"({"x": [1, null]})"), at + "null is not a number");
  EXPECT_EQ(complaint(R"({"x": "1 2"})"),
            at + "the value is a string; to read it as text, give `files` a :tokenizer");
  EXPECT_EQ(complaint(R"({"x": [[1], []]})"), at + "[] is not a list of 1, as those before it are");
  EXPECT_EQ(complaint(R"({"x": [[[[[[[[[1]]]]]]]]]})"), at + "[1] is nested too deeply");
  EXPECT_EQ(complaint(R"({"x": [1]})"),
            at + "the shape is [1], but the field's :shape is [2]; to fill it, add `:pad 0`");
  EXPECT_EQ(complaint(R"({"x": null})"), at + "null is not a number");
  EXPECT_EQ(complaint(R"({"X": [1, 2]})"), at + "there is no column `x`; did you mean `X`?");
  EXPECT_EQ(complaint(R"({"ids": 1, "label": 2})"),
            at + "there is no column `x`; found: ids, label");
  EXPECT_EQ(complaint("[1, 2]"), "a.jsonl, line 3: [1,2] is not a JSON object");
  EXPECT_EQ(complaint(R"({"x": [1, NaN]})", SX_F32),
            at + "null is not a number; NaN and Infinity count as null");
  EXPECT_EQ(complaint(R"({"x": [1, 100000000000000000000]})", SX_I64),
            at + "1e+20 does not fit :i64");
}

TEST_F(Jsonl, WhatPythonWritesInOtherKeysChangesNothing) {
  for (const std::string other : {"NaN", "[Infinity,-Infinity]", "-123456789012345678901234567890",
                                  R"("\ud83d")", R"(["\\", "\"NaN\udc00\ud83d\ude00", NaN])"}) {
    const std::string line = R"({"other": )" + other + R"(, "x": [1, 2]})";
    EXPECT_EQ(read_all(holding(line + "\n" + line, {2})), (Ints{1, 2, 1, 2})) << other;
  }
}

TEST_F(Jsonl, ALineThatIsNotJsonIsShownWhereItGoesWrong) {
  const std::string at = "each line must be one JSON object, but at ";
  const std::vector<std::pair<std::string, std::string>> snapshots{
      {"# note", at + R"("# note": invalid literal)"},
      {R"({"x": [1, 2], "ok": True})", at + R"("True}": invalid literal)"},
      {R"({"x": [1, 2],})", at + R"("}": unexpected '}'; expected string literal)"},
      {R"({"x": [1, 2]},)", at + R"(",": unexpected ','; expected end of input)"},
      {"{\"by\": \"Ren\xE9 Roy\"}", at + R"(" Roy\"}": invalid string: ill-formed UTF-8 byte)"},
      {R"({"x": [1, 1e999]})", "a number is too large even for a double"},
      {R"({"x": [1,)",
       "the line ends before its object does: the file is cut short, or objects span lines; "
       "`jq -c .` puts each on one"}};
  for (const auto& [line, message] : snapshots) {
    EXPECT_EQ(complaint(line), "a.jsonl, line 3: " + message);
  }
  for (const char* list : {"[{\"x\": 1}]", "\uFEFF\r\n [\r\n  {\"x\": 1}\r\n]"}) {
    EXPECT_THAT(failure_reading(holding(list, {})), testing::HasSubstr("this is a JSON list"));
  }
}

TEST_F(Jsonl, PadsAndTruncatesTheFirstAxisOnlyWhenAsked) {
  LoaderSpec spec = holding("{\"x\": []}\n{\"x\": [[1]]}\n{\"x\": [[2], [3], [4]]}", {2, 1});
  spec.fields[0].pad = -1;
  EXPECT_EQ(failure_reading(spec),
            "a.jsonl, line 3, field :x: the shape is [3 1], but the field's :shape is [2 1]; to "
            "cut it, add `:truncate true`");
  spec.fields[0].truncate = true;
  EXPECT_EQ(read_all(spec), (Ints{-1, -1, 1, -1, 2, 3}));
  write_file("a.jsonl", R"({"x": [[1, 2]]})");
  EXPECT_EQ(failure_reading(spec),
            "a.jsonl, line 1, field :x: the shape is [1 2], but the field's :shape is [2 1]");
}

class Gzip : public Loading {
 protected:
  static LoaderSpec holding(const std::string& bytes) {
    write_file("a.jsonl.gz", bytes);
    return loader_of(files("a.jsonl.gz", "jsonl.gz"), {});
  }

  const std::string first_ = gzipped("{\"x\": 1}\n{\"x\"");
  const std::string whole_ = first_ + gzipped("") + gzipped(": 2}\n{\"x\": 3}\n");
};

TEST_F(Gzip, ReadsEveryMember) { EXPECT_EQ(read_all(holding(whole_)), (Ints{1, 2, 3})); }

TEST_F(Gzip, NoTruncationPassesForTheEnd) {
  for (size_t length = 1; length < whole_.size(); ++length) {
    EXPECT_THAT(failure_reading(holding(whole_.substr(0, length))), StartsWith("a.jsonl.gz"))
        << length;
  }
  EXPECT_EQ(failure_reading(holding(whole_.substr(0, whole_.size() - 1))),
            "a.jsonl.gz: the gzip data is truncated");
}

TEST_F(Gzip, DamageIsAnError) {
  const auto with_damage_at = [&](size_t position) {
    std::string bytes = whole_;
    bytes[position] ^= 1;
    return failure_reading(holding(bytes));
  };
  const std::string start = "a.jsonl.gz: the file is damaged or is not gzip: ";
  EXPECT_EQ(with_damage_at(first_.size()), start + "incorrect header check");
  EXPECT_EQ(with_damage_at(whole_.size() - 5), start + "incorrect data check");
}

class Table : public Loading {
 protected:
  Table() {
    write_file("a.safetensors",
               safetensors_file(R"({"x": {"dtype": "U16", "shape": [3, 2], "data_offsets": [0, 12]},
                                    "y": {"dtype": "I8", "shape": [3], "data_offsets": [12, 15]},
                                    "short": {"dtype": "I8", "shape": [2], "data_offsets": [15, 17]},
                                    "one": {"dtype": "I8", "shape": [], "data_offsets": [17, 18]}})",
                                bytes_of<uint16_t>({1, 2, 3, 4, 5, 600}) +
                                    bytes_of<int8_t>({-1, 0, 1, 0, 0, 0})));
  }

  static LoaderSpec with_label(const std::string& column) {
    LoaderSpec spec = loader_of(files("a.safetensors", "safetensors"), {2});
    spec.fields.push_back({"label", column, Type(SX_F32, {})});
    return spec;
  }
};

TEST_F(Table, EachTensorIsAColumn) {
  Loader loader = open(with_label("y"));
  EXPECT_EQ(loader.known_size(), 3);
  loader.next(1);
  const Batch& batch = loader.next(5);
  EXPECT_EQ(elements_of(batch), (Ints{3, 4, 5, 600}));
  EXPECT_THAT(elements_of<float>(batch, 1), ElementsAre(0, 1));
  EXPECT_EQ(to_string(batch.places[1]), "a.safetensors, record 3");
}

TEST_F(Table, PadsAndTruncatesEachRecord) {
  LoaderSpec spec = loader_of(files("a.safetensors", "safetensors"), {3}, SX_F32);
  spec.fields[0].pad = 0.5;
  EXPECT_THAT(read_all<float>(spec), ElementsAre(1, 2, 0.5, 3, 4, 0.5, 5, 600, 0.5));
  spec.fields[0] = {.name = "x", .type = Type(SX_U8, {1}), .truncate = true};
  EXPECT_THAT(read_all<uint8_t>(spec), ElementsAre(1, 3, 5));
}

TEST_F(Table, MistakesAreNamed) {
  const SourceSpec source = files("a.safetensors", "safetensors");
  EXPECT_EQ(failure_reading(loader_of(source, {2}, SX_U8)),
            "a.safetensors, record 3, field :x: 600 does not fit :u8");
  EXPECT_EQ(failure_reading(loader_of(source, {3})),
            "a.safetensors, field :x: the shape is [2], but the field's :shape is [3]; to fill it, "
            "add `:pad 0`; or is the array transposed?");
  EXPECT_EQ(
      failure_reading(with_label("short")),
      "a.safetensors, field :label from \"short\": the column has 2 records, but that of :x has 3");
  EXPECT_EQ(failure_reading(with_label("one")),
            "a.safetensors, field :label from \"one\": the column is one number, with no axis of "
            "records");
  write_file("a.safetensors", "text");
  EXPECT_EQ(failure_reading(with_label("y")), "a.safetensors: not a safetensors file");
}

TEST_F(Loading, TextIsItsBytesHoweverItWasSaved) {
  for (const char* saved : {"é\n\n", "\uFEFFé\n\n", "é\r\n\r\n", "\uFEFFé\n\r\n"}) {
    write_file("a.txt", saved);
    EXPECT_EQ(read_all(loader_of(files("a.txt", "text"), {})), (Ints{0xC3, 0xA9, 10, 10})) << saved;
  }
  write_file("a.txt", "\xFF\xFE\r\n");
  EXPECT_EQ(failure_reading(loader_of(files("a.txt", "text"), {})),
            "a.txt: the file is UTF-16, not UTF-8 text");
  EXPECT_EQ(read_all(loader_of(files("a.txt", "u8"), {})), (Ints{0xFF, 0xFE, 13, 10}));
}

TEST_F(Loading, ACrlfFarIntoATextIsLeftOutToo) {
  const std::string start(2 << 20, 'a');
  write_file("a.txt", start + "\r\n");
  EXPECT_EQ(open(loader_of(files("a.txt", "text"), {})).known_size(), start.size() + 1);
}

TEST(Convert, ReadsHalfPrecision) {
  const std::array<uint16_t, 5> halves{0x3c00, 0xc100, 0x0001, 0x7bff, 0xfc00};
  std::array<float, 5> floats{};
  EXPECT_FALSE(convert(SX_STORED_F16, &halves, 5, SX_F32, &floats));
  EXPECT_THAT(floats, ElementsAre(1, -2.5, 0x1p-24, 65504, -INFINITY));
}

TEST(Convert, NeverWraps) {
  const auto fits = [](sx_storage storage, auto value, sx_dtype dtype) {
    int64_t element = 0;
    return !convert(storage, &value, 1, dtype, &element);
  };
  EXPECT_TRUE(fits(SX_STORED_F64, -0x1p63, SX_I64));
  EXPECT_FALSE(fits(SX_STORED_F64, 0x1p63, SX_I64));
  EXPECT_FALSE(fits(SX_STORED_U64, uint64_t{1} << 63, SX_I64));
  EXPECT_FALSE(fits(SX_STORED_F32, NAN, SX_I32));
}

}  // namespace
}  // namespace sx::data
