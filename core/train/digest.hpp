// Tells one experiment from another by content, wherever its files lie.
#pragma once

#include <sexpgpu/abi.h>

#include <filesystem>
#include <span>
#include <string>

#include "core/data/loader.hpp"

namespace sx::train {

class Digest {
 public:
  // What it computes, but not where in the source.
  Digest& add(const sx_graph& graph);

  // Its order, its fields and its files.
  Digest& add(const data::Loader& loader);

  // Its size and both of its ends, since a file of any size must take no time.
  Digest& add_file(const std::filesystem::path& path);

  std::string text() const;

 private:
  void mix(std::span<const std::byte> bytes);
  void mix(std::string_view text) { mix(std::as_bytes(std::span(text))); }
  void mix(uint64_t number) { mix(std::as_bytes(std::span(&number, 1))); }

  uint64_t hash_ = 0;
};

}  // namespace sx::train
