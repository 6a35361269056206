#include <gtest/gtest.h>

#include <sexpgpu/encoding.hpp>
#include <sexpgpu/numeric.hpp>
#include <sexpgpu/plugin.hpp>

namespace sx {
namespace {

class Sdk : public testing::Test {
 protected:
  std::string reported;
  sx_error error{sizeof error, &reported, [](void* to, const char* message, const sx_node*) {
                   *static_cast<std::string*>(to) = message;
                 }};
};

TEST_F(Sdk, NoExceptionCrossesTheAbi) {
  EXPECT_EQ(guarded(&error, [] {}), SX_OK);
  EXPECT_EQ(guarded(&error, [] { throw std::bad_alloc(); }), SX_FAILED);
  EXPECT_EQ(reported, "out of memory");
  EXPECT_EQ(guarded(&error, [] { throw 7; }), SX_FAILED);
  EXPECT_EQ(reported, "unknown exception");
  EXPECT_EQ(offer(&error, [](Plugin&) { throw std::runtime_error("no licence"); }), nullptr);
  EXPECT_EQ(reported, "no licence");
}

struct OneRecord {
  static constexpr bool is_table = false;
  static constexpr const char* unit = "row";
  explicit OneRecord(const char* /*path*/) {}
  void next(sx_block& block) {
    if (++calls == 1) block.number = 1;
  }
  static sx_array read(uint32_t /*column*/) { throw std::runtime_error("unreadable"); }
  int calls = 0;
};

TEST_F(Sdk, OffersAClassAsAnEncoding) {
  const sx_plugin* plugin =
      offer(&error, [](Plugin& it) { it.add(make_encoding<OneRecord>("one")); });
  ASSERT_EQ(plugin->encoding_count, 1);
  const sx_encoding& encoding = *plugin->encodings[0];
  EXPECT_STREQ(encoding.name, "one");

  sx_reader* reader = nullptr;
  sx_block block{.size = sizeof block};
  sx_array array{};
  ASSERT_EQ(encoding.open("any", &reader, &error), SX_OK);
  encoding.next(reader, &block, &error);
  EXPECT_EQ(block.number, 1);
  EXPECT_EQ(encoding.read(reader, 0, &array, &error), SX_FAILED);
  EXPECT_EQ(reported, "unreadable");
  encoding.next(reader, &block, &error);
  EXPECT_EQ(block.number, 0);
  encoding.close(reader);
}

TEST(Numeric, RandomBitsAreSplitMix64) {
  EXPECT_EQ(random_bits(0, 0), int64_t(0xe220a8397b1dcdaf >> 1));
  EXPECT_EQ(random_bits(0, 1), int64_t(0x6e789e6aa1b965f4 >> 1));
}

TEST(Numeric, Bf16RoundsTiesToEven) {
  EXPECT_EQ(from_bf16(to_bf16(257)), 256);
  EXPECT_EQ(from_bf16(to_bf16(259)), 260);
  EXPECT_TRUE(std::isnan(from_bf16(to_bf16(NAN))));
}

}  // namespace
}  // namespace sx
