// The CUDA C that every generated kernel builds on. It includes no header, since NVRTC has none.
#pragma once

#include <string_view>

namespace sx::cuda {

inline constexpr std::string_view prelude = R"cuda(typedef unsigned char u8;
typedef unsigned short bf16;
typedef unsigned u32;
typedef long long i64;
typedef unsigned long long u64;

struct Fault { const void* node; i64 turn, position; double value; float is_set; };
template <int N> struct Arguments { Fault* fault; const void* node; i64 turn; void* buffers[N]; };

// Neighbouring elements, moved up to 16 bytes at a time.
template <class T, int N> struct alignas(sizeof(T) * N < 16 ? sizeof(T) * N : 16) Vector { T at[N]; };
template <int N, class T> __device__ Vector<T, N> load(const T* from) { return *(const Vector<T, N>*)from; }

// In C, the compiler sometimes splits a wide store into a store for each element.
__device__ inline void store_words(u32* to, const u32* w) {
  asm volatile("st.global.v4.b32 [%0], {%1, %2, %3, %4};" :: "l"(to), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]) : "memory");
}
template <int N, class T> __device__ void store(T* to, const Vector<T, N>& x) {
  if constexpr (sizeof x < 16) {
    *(Vector<T, N>*)to = x;
  } else {
    u32 words[sizeof x / 4];
    memcpy(words, &x, sizeof x);
    #pragma unroll
    for (u32 i = 0; i < sizeof x / 4; i += 4) store_words((u32*)to + i, words + i);
  }
}

// Only the first `count` elements, at any alignment.
template <int N, class T> __device__ Vector<T, N> load(const T* from, u64 count) {
  Vector<T, N> x = {};
  #pragma unroll
  for (int lane = 0; lane < N; ++lane) if (lane < count) x.at[lane] = from[lane];
  return x;
}
template <int N, class T> __device__ void store(T* to, const Vector<T, N>& x, u64 count) {
  #pragma unroll
  for (int lane = 0; lane < N; ++lane) if (lane < count) to[lane] = x.at[lane];
}

// In registers, a bf16 is a float that has been rounded.
__device__ inline float widen(bf16 x) { return __uint_as_float((u32)x << 16); }
__device__ inline bf16 narrow(float rounded) { return __float_as_uint(rounded) >> 16; }
__device__ inline float round_to_bf16(float x) {
  u32 bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(x), "f"(0.0f));
  return __uint_as_float(bits);
}

template <class T> __device__ T saturate(float x, T least, T most) {
  return x != x ? 0 : x <= (float)least ? least : x >= (float)most ? most : (T)x;
}
template <class T> __device__ T maximum(T x, T y) { return x > y || x != x ? x : y; }
template <class T> __device__ T minimum(T x, T y) { return x < y || x != x ? x : y; }
template <class T> __device__ T add(T x, T y) { return (u64)x + (u64)y; }
__device__ inline float add(float x, float y) { return x + y; }
template <class T> __device__ T floor_divide(T x, T y) {
  if (y == 0) return 0;
  if ((i64)y == -1) return -(u64)x;
  return x / y - (x % y != 0 && ((i64)x < 0) != ((i64)y < 0));
}
__device__ inline float modulo(float x, float y) {
  const float rest = fmodf(x, y);
  return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}
__device__ inline i64 random_bits(i64 key, i64 counter) {
  u64 bits = key + ((u64)counter + 1) * 0x9e3779b97f4a7c15ull;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9ull;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebull;
  return (bits ^ (bits >> 31)) >> 1;
}

struct Sum { template <class T> __device__ static T of(T x, T y) { return add(x, y); } };
struct Max { template <class T> __device__ static T of(T x, T y) { return maximum(x, y); } };

// Gives each run of Width threads its result. Every fold has a fixed order, so that runs repeat.
template <class Op, int Width, class T> __device__ T fold_lanes(T x) {
  #pragma unroll
  for (int gap = Width / 2; gap > 0; gap /= 2) x = Op::of(x, (T)__shfl_xor_sync(~0u, x, gap));
  return x;
}

// The same over several warps, in two halves with a barrier between them.
template <class Op, class T> __device__ void share_warp(T x, T* warps) {
  x = fold_lanes<Op, 32>(x);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = x;
}
template <class Op, int Width, class T> __device__ T fold_warps(const T* warps) {
  warps += threadIdx.x / Width * (Width / 32);
  T x = warps[0];
  #pragma unroll
  for (int warp = 1; warp < Width / 32; ++warp) x = Op::of(x, warps[warp]);
  return x;
}

// Gives the first row of Width threads the results over all Height rows.
template <class Op, int Width, int Height, class T, int N>
__device__ void fold_columns(Vector<T, N>& own, void* scratch) {
  Vector<T, N>* all = (Vector<T, N>*)scratch;
  all[threadIdx.x] = own;
  __syncthreads();
  #pragma unroll 4
  for (int y = 1; y < Height && threadIdx.x < Width; ++y) {
    const Vector<T, N> other = all[y * Width + threadIdx.x];
    #pragma unroll
    for (int lane = 0; lane < N; ++lane) own.at[lane] = Op::of(own.at[lane], other.at[lane]);
  }
  __syncthreads();
}

// The sum over a warp's threads up to this one.
template <class T> __device__ T scan_warp(T x) {
  #pragma unroll
  for (u32 gap = 1; gap < 32; gap *= 2) {
    const T earlier = __shfl_up_sync(~0u, x, gap);
    if (threadIdx.x % 32 >= gap) x = add(earlier, x);
  }
  return x;
}
)cuda";

}  // namespace sx::cuda
