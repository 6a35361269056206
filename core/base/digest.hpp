// A 64-bit hash of a sequence of parts.
#pragma once

#include <sexpgpu/abi.h>

#include <functional>
#include <span>
#include <string>

namespace sx {

class Digest {
 public:
  // Goes on from the `value` of another.
  explicit Digest(uint64_t value = 0) : value_(value) {}

  // What it computes, but not where in the source.
  Digest& add(const sx_graph& graph);
  Digest& add(std::string_view bytes) { return add(std::as_bytes(std::span(bytes))); }

  uint64_t value() const { return value_; }
  std::string text() const;

  // As one `add` of all that `give` passes to its argument.
  using Take = std::function<void(std::string_view piece)>;
  Digest& add_pieces(const std::function<void(const Take&)>& give);

 private:
  Digest& add(std::span<const std::byte> bytes);

  uint64_t value_;
};

}  // namespace sx
