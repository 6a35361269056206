#include "core/train/digest.hpp"

#include <fmt/core.h>
#include <xxhash.h>

#include <sexpgpu/graph.hpp>

#include "core/data/describe.hpp"
#include "support/file.hpp"

namespace sx::train {

Digest& Digest::add(const sx_graph& graph) {
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    mix(node.op);
    mix(std::as_bytes(std::span(&node.type, 1)));
    mix(std::as_bytes(operands(node)));
    mix(std::as_bytes(attributes(node)));
    for (const sx_graph* subgraph : std::span(node.subgraphs, node.subgraph_count)) add(*subgraph);
  }
  mix(std::as_bytes(outputs(graph)));
  return *this;
}

Digest& Digest::add(const data::Loader& loader) {
  mix(describe(loader.spec()));
  for (const data::FieldSpec& field : loader.spec().fields) {
    mix(field.name);
    mix(field.column);
  }
  for (const std::string& path : loader.files()) add_file(path);
  return *this;
}

Digest& Digest::add_file(const std::filesystem::path& path) {
  if (std::error_code absent; is_fifo(path, absent)) return *this;  // can be read only once
  const support::MappedFile file(path);
  const std::string_view bytes = file.bytes();
  const size_t end_length = std::min<size_t>(bytes.size(), 256 << 10);
  mix(bytes.size());
  mix(bytes.substr(0, end_length));
  mix(bytes.substr(bytes.size() - end_length));
  return *this;
}

std::string Digest::text() const { return fmt::format("{:016x}", hash_); }

void Digest::mix(std::span<const std::byte> bytes) {
  hash_ = XXH3_64bits_withSeed(bytes.data(), bytes.size(), hash_);
}

}  // namespace sx::train
