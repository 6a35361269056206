#include "support/file.hpp"
#include "support/safetensors.hpp"
#include "tests/support/scratch.hpp"

namespace sx::support {
namespace {

using namespace test;

using Files = InScratchFolder;

TEST_F(Files, FailuresNameTheFileAndTheReason) {
  fs::create_directory("folder");
  EXPECT_EQ(failure_of([] { MappedFile("absent"); }),
            "cannot open absent: No such file or directory");
  EXPECT_EQ(failure_of([] { MappedFile("folder"); }), "cannot read folder: Is a directory");
}

TEST_F(Files, AMappingSurvivesReleasingItsPages) {
  write_file("full", "abc");
  write_file("empty", "");
  const MappedFile file("full");
  file.release_pages();
  EXPECT_EQ(file.bytes(), "abc");
  EXPECT_EQ(MappedFile("empty").bytes(), "");
}

TEST_F(Files, AnAtomicFileAppearsOnlyOnCommit) {
  write_file("model", "old");
  AtomicFile("model").write("abandoned");
  EXPECT_EQ(names_in("."), Names{"model"});

  AtomicFile file("model");
  file.write("new");
  EXPECT_EQ(read_file("model"), "old");
  file.commit();
  EXPECT_EQ(read_file("model"), "new");
}

TEST(Safetensors, ReadsWhatItWrites) {
  const std::string header = safetensors_header({{"w", {SX_F32, {1, 2}}}, {"id", {SX_I64, {}}}});
  EXPECT_EQ(header.size() % 8, 0);
  const std::string file = header + bytes_of<float>({1, 2}) + bytes_of<int64_t>({7});

  const std::vector<StoredTensor> tensors = parse_safetensors(file);
  ASSERT_EQ(tensors.size(), 2);
  EXPECT_EQ(tensors[0].name, "id");
  EXPECT_EQ(*static_cast<const int64_t*>(tensors[0].array.elements), 7);
  EXPECT_EQ(tensors[1].array.storage, SX_STORED_F32);
  EXPECT_EQ(shape_of(tensors[1].array), (Shape{1, 2}));
}

std::string failure_with(const std::string& entry) {
  return failure_of(
      [&] { parse_safetensors(safetensors_file(R"({"w":{)" + entry + "}}", "1234")); });
}

TEST(Safetensors, ChecksEveryDeclaredSize) {
  EXPECT_EQ(failure_of([] { parse_safetensors("PK a zip file"); }), "not a safetensors file");
  EXPECT_EQ(failure_of([] { parse_safetensors(bytes_of<uint64_t>({99}) + "{}"); }),
            "the file ends before its header does; is it truncated?");
  EXPECT_EQ(failure_with(R"("dtype":"F32","shape":[2],"data_offsets":[0,8])"),
            "the file ends before tensor `w` does; is it truncated?");
  EXPECT_EQ(failure_with(R"("dtype":"F32","shape":[2],"data_offsets":[0,4])"),
            "tensor `w` is F32[2], which takes 8 bytes, but its offsets are 0 and 4");
  EXPECT_EQ(failure_with(R"("dtype":"F32","shape":[4611686018427387904],"data_offsets":[0,0])"),
            "tensor `w` has the impossible shape [4611686018427387904]");
  EXPECT_EQ(failure_with(R"("dtype":"F8_E4M3","shape":[4],"data_offsets":[0,4])"),
            "tensor `w` has the unsupported dtype F8_E4M3");
  EXPECT_EQ(failure_with(R"("dtype":"F32","shape":[1,1,1,1,1,1,1,1,1],"data_offsets":[0,4])"),
            "tensor `w` has more than 8 axes");
  EXPECT_TRUE(failure_with(R"("dtype":"F32")").starts_with("the safetensors header is damaged: "));
  EXPECT_EQ(failure_with(R"("dtype":"U8","shape":[0,4611686018427387904,4],"data_offsets":[0,0])"),
            "tensor `w` has the impossible shape [0 4611686018427387904 4]");
}

TEST(Safetensors, SizesAreIntegersInAShallowHeader) {
  const auto expect_damage = [](const std::string& entry, const std::string& cause) {
    EXPECT_TRUE(failure_with(R"("dtype":"F32",)" + entry).ends_with(cause)) << cause;
  };
  expect_damage(R"("shape":[1.5],"data_offsets":[0,4])", "1.5 is not a fitting integer");
  expect_damage(R"("shape":[1],"data_offsets":[-1e308,4])", "-1e+308 is not a fitting integer");
  expect_damage(R"("shape":[1],"data_offsets":[0,-4])", "-4 is not a fitting integer");
  expect_damage(R"("shape":[)" + std::string(1'000'000, '[') + std::string(1'000'001, ']'),
                "the nesting is too deep");
  EXPECT_EQ(failure_with(R"("dtype":"F32","shape":[],"data_offsets":[0,4],"a":"\")" +
                         std::string(1000, '[') + '"'),
            "no failure");
}

}  // namespace
}  // namespace sx::support
