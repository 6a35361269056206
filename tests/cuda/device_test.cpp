// The `cuda` device's own machinery, and the emulator's power to catch its faults.
#include <cuda.h>
#include <gmock/gmock.h>

#include <sexpgpu/pack.hpp>

#include "support/nvidia.hpp"
#include "tests/backends/case.hpp"

namespace sx::test {
namespace {

using testing::HasSubstr;

// What goes wrong in a norm's sums once `from` is replaced in its kernels.
std::string with_planted(const char* from, const char* to) {
  Case c;
  const Term x = c.small({5, 512});
  const Term y = x - c.term(c.broadcast(c.reduce(SX_SUM, x, {5, 1}), x.shape()));
  c.expect("rows", y);
  c.expect("columns", c.reduce(SX_SUM, c.small({99, 64}), {1, 64}));
  setenv("EMULATED_FROM", from, 1);
  setenv("EMULATED_TO", to, 1);
  std::string mismatches = c.mismatches("cuda");
  unsetenv("EMULATED_FROM");
  return mismatches;
}

TEST(Emulator, CatchesPlantedFaults) {
  EXPECT_EQ(with_planted("__syncthreads();", "{ __syncthreads(); }"), "");
  EXPECT_THAT(with_planted("__syncthreads();", ""), HasSubstr("no barrier between them"));
  EXPECT_THAT(with_planted("__syncthreads();", "if (threadIdx.x == 1) return; __syncthreads();"),
              HasSubstr("only part of a"));
  EXPECT_THAT(with_planted("(u32*)to + i", "(u32*)to + i + 512"),
              HasSubstr("outside every allocation"));
  EXPECT_THAT(with_planted("(u32*)to + i", "(u32*)to + i + 1"), HasSubstr("misaligned"));
  EXPECT_THAT(with_planted("*(const Vector<T, N>*)from", "*(const Vector<T, N>*)(from + 1)"),
              HasSubstr("misaligned"));
  EXPECT_THAT(with_planted("part = blockIdx.x", "part = 0 * blockIdx.x"),
              HasSubstr("two blocks race"));
}

// A pack whose kernel copies on the stream that it is given.
struct Copy {
  static inline int calls = 0;

  static std::unique_ptr<Copy> claim(const sx_offer& offer, sx_terms& terms) {
    terms.summary = "copy";
    return std::make_unique<Copy>(Type(offer.results[0].type).bytes());
  }

  void run(const sx_call& call) const {
    ++calls;
    EXPECT_EQ(SX_NVIDIA(driver, cuMemcpyDtoDAsync)(std::bit_cast<CUdeviceptr>(call.results[0]),
                                                   std::bit_cast<CUdeviceptr>(call.operands[0]),
                                                   bytes, static_cast<CUstream>(call.stream)),
              CUDA_SUCCESS);
  }

  int64_t bytes;
};

TEST(CudaDevice, CapturesAStepWithItsPacksOnceAndPostsEachResult) {
  const std::array<const char*, 2> operators{"same", nullptr};
  const sx_pack pack = make_pack<Copy>("copier", "cuda", operators.data());
  const Type number(SX_F32, {});
  const ir::Graph same = trace({number}, [](const Terms& in) { return Ids{in[0] * 1.0}; });
  const ir::Graph step = trace({number, number}, [&](const Terms& in) {
    ir::Builder& builder = in[0].builder;
    const Term copy{builder, builder.composite("same", same, nullptr, {in[0] + in[1]})[0]};
    return Ids{copy, copy * 2.0};
  });

  host::Device device({find_backend("cuda").table, {&pack}}, {});
  const host::Executable executable = device.compile(step, 1);
  const host::Buffer sum = device.allocate(4), term = device.allocate(4),
                     twice = device.allocate(4);
  const auto start = [&](float value) {
    device.upload(term, &value, sizeof value);
    device.execute(executable, {sum.get(), term.get()}, {sum.get(), twice.get()});
    device.post({twice.get()});
  };
  float value = 0;
  device.upload(sum, &value, sizeof value);
  start(1);
  for (int n = 1; n <= 5; ++n) {
    start(float(n + 1));
    EXPECT_FALSE(device.collect({twice.get()}, &value));
    EXPECT_EQ(value, n * (n + 1));
  }
  EXPECT_EQ(Copy::calls, 2);  // to warm up, and under capture
}

// Pages that nothing touches cost the emulator nothing. Its fresh memory holds 255s.
TEST(CudaDevice, IndexesPastFourBillionElements) {
  const Type table(SX_U8, {70'000, 65'536});
  const ir::Graph graph = trace({table}, [](const Terms& in) {
    ir::Builder& builder = in[0].builder;
    const Id last = builder.integers({SX_I32, {1}}, {69'999});
    return Ids{builder.scatter_add(in[0], last, builder.full({SX_U8, {1, 65'536}}, 8))};
  });
  const ir::Graph reader = trace({table}, [](const Terms& in) {
    return Ids{in[0].builder.slice(in[0], {0, 65'535}, {70'000, 1})};
  });
  host::Device device(find_backend("cuda"), {});
  const host::Buffer state = device.allocate(table.bytes()), column = device.allocate(70'000);
  device.execute(device.compile(graph, 1), {state.get()}, {state.get()});
  device.execute(device.compile(reader), {state.get()}, {column.get()});
  std::string found(70'000, 0);
  device.download(found.data(), column, found.size());
  EXPECT_EQ(found.find_first_not_of(char(255)), 69'999);
  EXPECT_EQ(found.back(), 7);
}

TEST(CudaDevice, KeepsProductsWithinWhatCublasTakes) {
  Case c;
  const Term many = c.term(c.matmul(c.small({65'538, 2, 4}), c.small({65'538, 4, 4})));
  c.expect("a large batch", many + c.small({65'538, 2, 4}));
  const Term bias = c.term(c.broadcast(c.slice(c.small({20}), {4}, {16}), {8, 16}));
  c.expect("a bias at an offset", c.term(c.matmul(c.small({8, 8}), c.small({8, 16}))) + bias);
  EXPECT_EQ(c.mismatches("cuda"), "");
}

TEST(CudaDevice, SaysWhatToDoWhenMemoryRunsOut) {
  host::Device device(find_backend("cuda"), {});
  EXPECT_THAT([&] { device.allocate(size_t{9} << 30); },
              testing::ThrowsMessage<std::exception>(testing::ContainsRegex(
                  "9216.0 MiB more is needed, and .* of 8192.0 MiB is free. Pass --memory-limit")));
}

TEST(CudaDevice, UploadsMoreThanItsPinnedMemoryHolds) {
  host::Device device(find_backend("cuda"), {});
  std::string sent(size_t{27} << 20, 0);
  for (size_t i = 0; i < sent.size(); i += 4099) sent[i] = char(i % 251);
  const host::Buffer buffer = device.allocate(sent.size());
  device.upload(buffer, "odd", 3);
  device.upload(buffer, sent.data(), sent.size());
  std::string received(sent.size(), 1);
  device.download(received.data(), buffer, received.size());
  EXPECT_TRUE(received == sent);
}

}  // namespace
}  // namespace sx::test
