// "llmc": llm.c's shards of token ids.
#include <sexpgpu/plugin.hpp>

#include "plugins/encodings/token_files.hpp"

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error,
                   [](sx::Plugin& it) { it.add(sx::make_encoding<sx::encodings::Shard>("llmc")); });
}
