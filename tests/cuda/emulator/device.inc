// What NVRTC provides, for the host's compiler. It comes before each generated source.

#define __global__
#define __device__
#define __grid_constant__
#define __launch_bounds__(threads, blocks)
#define __shared__ static __attribute__((section("shared")))
#define UNCHECKED __attribute__((no_sanitize_thread))

extern "C" {
extern const struct Index { unsigned x, y, z; } threadIdx, blockIdx;
void __syncthreads();
const unsigned long long* emulated_exchange(unsigned long long own);  // every lane's
float fabsf(float), expf(float), logf(float), sqrtf(float), tanhf(float), erff(float);
float sinf(float), cosf(float), floorf(float), powf(float, float), fmodf(float, float);
float fmaf(float, float, float);
extern __attribute__((weak, visibility("hidden"))) char __start_shared[], __stop_shared[];
}

#define __uint_as_float(bits) __builtin_bit_cast(float, (unsigned)(bits))
#define __float_as_uint(x) __builtin_bit_cast(unsigned, x)
#define memcpy __builtin_memcpy
#define __ffs __builtin_ffs

template <class T> UNCHECKED T __shfl_sync(unsigned, T x, unsigned lane) {
  union { unsigned long long bits; T value; } it = {0};
  it.value = x;
  it.bits = emulated_exchange(it.bits)[lane];
  return it.value;
}
#define __shfl_xor_sync(mask, x, gap) __shfl_sync(mask, x, threadIdx.x % 32 ^ (gap))
#define __shfl_up_sync(mask, x, gap) \
  __shfl_sync(mask, x, threadIdx.x % 32 - (threadIdx.x % 32 < (gap) ? 0 : (gap)))

UNCHECKED inline unsigned __ballot_sync(unsigned, bool vote) {
  const unsigned long long* votes = emulated_exchange(vote);
  unsigned bits = 0;
  for (int lane = 0; lane < 32; ++lane) bits |= votes[lane] << lane;
  return bits;
}

// PTX's cvt.rn.bf16x2.f32 d, a, b: each is rounded to nearest even, a into the upper half.
inline unsigned emulated_bf16(float x) {
  const unsigned bits = __float_as_uint(x);
  return x != x ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}
#define CVT_RN_BF16X2_F32(d, a, b) d = emulated_bf16(a) << 16 | emulated_bf16(b)

// PTX's st.global.v4.b32: one access of 16 bytes.
struct alignas(16) Words { unsigned at[4]; };
inline void st_global_v4_b32(unsigned* to, const unsigned* w) {
  const Words words = {{w[0], w[1], w[2], w[3]}};
  *(Words*)to = words;
}

// As Kernel in threads.hpp.
struct Kernel {
  const char* name;
  void (*run)(const void* parameter);
  unsigned long parameter_bytes;
  const char *shared_begin, *shared_end;
};
template <class Parameter> Parameter parameter_of(void (*)(Parameter));
#define EXPORT_KERNEL(name)                                                                      \
  UNCHECKED static void run_##name(const void* it) { name(*(decltype(parameter_of(name))*)it); } \
  extern "C" const Kernel emulated_##name = {#name, run_##name, sizeof parameter_of(name),       \
                                             __start_shared, __stop_shared};
