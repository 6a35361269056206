// The binary formats, and Zstandard.
#include <zstd.h>

#include "tests/data/loading.hpp"

namespace sx::data {
namespace {

using namespace test;
using namespace std::string_literals;
using testing::ElementsAre;
using testing::StartsWith;

class Format : public Loading {
 protected:
  static LoaderSpec holding(const std::string& encoding, const std::string& bytes,
                            const Shape& shape = {}, sx_dtype dtype = SX_I32) {
    write_file("a", bytes);
    return loader_of(files("a", encoding), shape, dtype);
  }

  void expect_every_truncation_to_fail(const std::string& encoding, const std::string& bytes,
                                       const Shape& shape = {}) {
    for (size_t length = 0; length < bytes.size(); ++length) {
      EXPECT_THAT(failure_reading(holding(encoding, bytes.substr(0, length), shape)),
                  testing::ContainsRegex("^a[:,]"))
          << length;
    }
  }
};

std::string shard(int32_t magic, int32_t version, int32_t count) {
  Ints header{magic, version, count};
  header.resize(256);
  return bytes_of(header);
}

TEST_F(Format, ReadsBareTokensAndShards) {
  const std::string narrow = bytes_of<uint16_t>({1, 50256});
  const std::string wide = bytes_of<uint32_t>({1, 128000});
  EXPECT_EQ(read_all(holding("u16", narrow)), (Ints{1, 50256}));
  EXPECT_EQ(read_all(holding("u32", wide)), (Ints{1, 128000}));
  EXPECT_EQ(read_all(holding("llmc", shard(20240520, 1, 2) + narrow)), (Ints{1, 50256}));
  EXPECT_EQ(read_all(holding("llmc", shard(20240801, 7, 2) + wide)), (Ints{1, 128000}));
}

TEST_F(Format, TokenFilesOfAnotherKindOrSizeAreErrors) {
  EXPECT_EQ(failure_reading(holding("u16", shard(20240520, 1, 1) + "ab")),
            "a: this is an llm.c shard, with a header; use :encoding \"llmc\"");
  EXPECT_THAT(failure_reading(holding("u32", "\x93NUMPY..")), StartsWith("a: this is an NPY file"));
  EXPECT_EQ(failure_reading(holding("u16", "abc")),
            "a: its 3 bytes are not a whole number of 2-byte tokens");
  EXPECT_EQ(failure_reading(holding("u32", bytes_of<uint32_t>({1, 1U << 31}))),
            "a, token 2, field :x: 2147483648 does not fit :i32");
  EXPECT_THAT(failure_reading(holding("llmc", "abcd")),
              StartsWith("a: this is not an llm.c shard"));
  EXPECT_EQ(failure_reading(holding("llmc", shard(20240520, 7, 0))),
            "a: the shard has version 7, but only 1 is known for it");
  EXPECT_EQ(failure_reading(holding("llmc", shard(20240520, 1, 2) + "ab")),
            "a: the shard's 2 tokens need 1028 bytes, but it has 1026");
}

std::string npy(const std::string& descr, const std::string& shape,
                const std::string& order = "False", char version = 1) {
  const std::string header =
      "{'descr': " + descr + ", 'fortran_order': " + order + ", 'shape': " + shape + ", }  \n";
  return "\x93NUMPY"s + version + '\0' +
         bytes_of<uint32_t>({uint32_t(header.size())}).substr(0, version == 1 ? 2 : 4) + header;
}

TEST_F(Format, ReadsNpyInAnyLayout) {
  const Ints rows{1, 2, 3, 4, 5, 6};
  EXPECT_EQ(read_all(holding("npy", npy("'<i4'", "(2, 3)") + bytes_of(rows), {3})), rows);
  EXPECT_EQ(read_all(holding("npy", npy("'|u1'", "(6,)", "False", 2) + "\1\2\3\4\5\6")), rows);
  EXPECT_EQ(read_all(holding("npy", npy("'|u1'", "(2, 1, 3)", "True") + "\1\4\2\5\3\6", {1, 3})),
            rows);
  EXPECT_EQ(read_all(holding("npy", npy("'>u2'", "(2,)") + "\1\2\3\4")), (Ints{0x102, 0x304}));
  EXPECT_THAT(
      read_all<float>(holding("npy", npy("'<f8'", "(1,)") + bytes_of<double>({0.5}), {}, SX_F32)),
      ElementsAre(0.5));
}

TEST_F(Format, NpyThatIsNotWholeOrNotNumbersIsAnError) {
  expect_every_truncation_to_fail("npy", npy("'<i2'", "(2,)") + "abcd");
  EXPECT_EQ(failure_reading(holding("npy", npy("'<i2'", "(2,)") + "ab")),
            "a: the shape [2] needs 4 bytes, but 2 follow the header");
  EXPECT_EQ(failure_reading(holding("npy", npy("'<i2'", "(4611686018427387904, 2)"))),
            "a: the NPY header is damaged");
  EXPECT_EQ(failure_reading(holding("npy", npy("'<i2'", "(0, 4611686018427387904, 2)"))),
            "a: the NPY header is damaged");
  EXPECT_THAT(failure_reading(holding("npy", npy("'|O'", "(1,)"))),
              StartsWith("a: the dtype |O is"));
  EXPECT_THAT(failure_reading(holding("npy", npy("[('a', '<i4')]", "(1,)"))),
              StartsWith("a: the array is structured"));
  EXPECT_THAT(failure_reading(holding("npy", "PK\3\4")), StartsWith("a: this is a zip archive"));
}

const std::string idx_images = "\0\0\x08\3\0\0\0\2\0\0\0\1\0\0\0\2\1\2\3\xFF"s;

TEST_F(Format, ReadsIdxGzippedOrNot) {
  EXPECT_EQ(read_all(holding("idx", idx_images, {1, 2})), (Ints{1, 2, 3, 255}));
  EXPECT_EQ(read_all(holding("idx", gzipped(idx_images), {1, 2})), (Ints{1, 2, 3, 255}));
  EXPECT_EQ(read_all(holding("idx", "\0\0\x0B\1\0\0\0\2\1\2\xFF\xFE"s)), (Ints{0x102, -2}));
  EXPECT_EQ(read_all(holding("idx", "\0\0\x0D\1\0\0\0\1\x40\x40\0\0"s)), Ints{3});
}

TEST_F(Format, IdxThatIsNotWholeIsAnError) {
  expect_every_truncation_to_fail("idx", idx_images, {1, 2});
  expect_every_truncation_to_fail("idx", gzipped(idx_images), {1, 2});
  EXPECT_EQ(failure_reading(holding("idx", idx_images + "x", {1, 2})),
            "a: there is more after the header's 2 records");
}

std::string frame(const std::string& text) {
  ZSTD_CCtx* context = ZSTD_createCCtx();
  ZSTD_CCtx_setParameter(context, ZSTD_c_checksumFlag, 1);
  std::string bytes(ZSTD_compressBound(text.size()), 0);
  bytes.resize(ZSTD_compress2(context, bytes.data(), bytes.size(), text.data(), text.size()));
  ZSTD_freeCCtx(context);
  return bytes;
}

TEST_F(Format, ZstdGivesEveryFrameAndNoEarlyEnd) {
  std::string whole = frame("{\"x\": 1}\n{\"x\"") + frame("") + frame(": 2}\n");
  const std::string blanks(1 << 20, '\n');
  EXPECT_EQ(read_all(holding("jsonl.zst", whole + frame(blanks + "{\"x\": 3}"))), (Ints{1, 2, 3}));
  expect_every_truncation_to_fail("jsonl.zst", whole);
  whole.back() ^= 1;
  EXPECT_THAT(failure_reading(holding("jsonl.zst", whole)), StartsWith("a: the file is damaged"));
}

TEST_F(Format, JsonlThatIsSomethingElseIsNamed) {
  const std::string at = "a, line 1: the data is ";
  EXPECT_EQ(failure_reading(holding("jsonl", frame("{}"))),
            at + "compressed with zstd, not UTF-8 text");
  EXPECT_EQ(failure_reading(holding("jsonl", "\xFF\xFE{\0}\0"s)), at + "UTF-16, not UTF-8 text");
  EXPECT_EQ(failure_reading(holding("jsonl", R"({"x": 1, "x": 2})")),
            "a, line 1, field :x: there is more than one column `x`");
  EXPECT_THAT(failure_reading(holding("jsonl", "[\n{}]")),
              StartsWith("a, line 1: this is a JSON list"));
  EXPECT_EQ(failure_reading(holding("jsonl.gz", "")), "a: the gzip data is truncated");
}

}  // namespace
}  // namespace sx::data
