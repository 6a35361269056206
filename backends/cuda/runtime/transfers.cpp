#include "backends/cuda/runtime/transfers.hpp"

#include <cstring>

namespace sx::cuda {
namespace {

constexpr size_t staging_bytes = size_t{8} << 20;
constexpr size_t cache_line = 64;

}  // namespace

Transfers::Transfers(const Gpu& gpu) : gpu_(gpu) {
  for (Pinned& staging : uploads_) staging.memory = Gpu::allocate_pinned(staging_bytes);
}

void Transfers::upload(void* buffer, const void* from, size_t bytes) {
  for (size_t done = 0; done < bytes;) {
    if (filled_ == staging_bytes) {
      SX_DRIVER(cuEventRecord, uploads_[0].is_done.get(), gpu_.stream());
      std::swap(uploads_[0], uploads_[1]);
      SX_DRIVER(cuEventSynchronize, uploads_[0].is_done.get());
      filled_ = 0;
    }
    const size_t count = std::min(bytes - done, staging_bytes - filled_);
    std::byte* const staged = uploads_[0].memory.get() + filled_;
    std::memcpy(staged, static_cast<const std::byte*>(from) + done, count);
    SX_DRIVER(cuMemcpyHtoDAsync, on_device(buffer) + done, staged, count, gpu_.stream());
    filled_ += (count + cache_line - 1) / cache_line * cache_line;
    done += count;
  }
}

void Transfers::download(void* to, const void* buffer, size_t bytes) {
  SX_DRIVER(cuMemcpyDtoHAsync, to, on_device(buffer), bytes, gpu_.stream());
  gpu_.wait();
}

void Transfers::post(const void* fault, std::span<void* const> buffers) {
  Pinned& post = posts_[posted_++ % posts_.size()];
  const size_t bytes = sizeof(Fault) + buffers.size() * sizeof(float);
  if (post.bytes != bytes) post.memory = Gpu::allocate_pinned(bytes);
  post.bytes = bytes;
  SX_DRIVER(cuMemcpyDtoHAsync, post.memory.get(), on_device(fault), sizeof(Fault), gpu_.stream());
  for (size_t i = 0; i < buffers.size(); ++i) {
    SX_DRIVER(cuMemcpyDtoHAsync, post.memory.get() + sizeof(Fault) + i * sizeof(float),
              on_device(buffers[i]), sizeof(float), gpu_.stream());
  }
  SX_DRIVER(cuEventRecord, post.is_done.get(), gpu_.stream());
}

Fault Transfers::collect(float* values) {
  const Pinned& post = posts_[collected_++ % posts_.size()];
  SX_DRIVER(cuEventSynchronize, post.is_done.get());
  Fault fault{};
  std::memcpy(&fault, post.memory.get(), sizeof fault);
  std::memcpy(values, post.memory.get() + sizeof fault, post.bytes - sizeof fault);
  return fault;
}

}  // namespace sx::cuda
