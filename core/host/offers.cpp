#include "core/host/offers.hpp"

#include <fmt/core.h>

#include <cstring>

#include "core/base/error.hpp"

namespace sx::host {
namespace {

struct Member {
  const char* name;
  bool is_present;
};

void expect(const char* noun, std::initializer_list<Member> members) {
  for (const auto& [name, is_present] : members) {
    if (!is_present) throw Error(fmt::format("it offers {} with no `{}`", noun, name));
  }
}

#define MEMBER(name) {#name, item.name != nullptr}

void check(const sx_module& item) { expect("a module", {MEMBER(name)}); }

void check(const sx_function& item) { expect("a function", {MEMBER(usage), MEMBER(call)}); }

void check(const sx_backend& item) {
  expect("a device", {MEMBER(name), MEMBER(describe), MEMBER(open), MEMBER(close), MEMBER(allocate),
                      MEMBER(release), MEMBER(upload), MEMBER(download), MEMBER(compile),
                      MEMBER(destroy), MEMBER(execute), MEMBER(synchronize), MEMBER(profile)});
  if (item.post != nullptr || item.collect != nullptr)
    expect("a device", {MEMBER(post), MEMBER(collect)});
}

void check(const sx_encoding& item) {
  expect("an encoding",
         {MEMBER(name), MEMBER(unit), MEMBER(open), MEMBER(close), MEMBER(next), MEMBER(read)});
}

void check(const sx_sink& item) {
  expect("a sink",
         {MEMBER(name), MEMBER(open), MEMBER(close), MEMBER(write), MEMBER(flush), MEMBER(commit)});
}

void check(const sx_pack& item) {
  expect("a kernel pack", {MEMBER(name), MEMBER(device), MEMBER(operators), MEMBER(claim),
                           MEMBER(destroy), MEMBER(run)});
}

void check(const sx_tokenizer& item) {
  expect("a tokenizer", {MEMBER(name), MEMBER(open), MEMBER(close), MEMBER(id_count),
                         MEMBER(end_of_text), MEMBER(encode), MEMBER(decode)});
}

void check(const sx_collective& item) {
  expect("a collective",
         {MEMBER(name), MEMBER(open), MEMBER(close), MEMBER(gather), MEMBER(broadcast),
          MEMBER(connect), MEMBER(copy), MEMBER(start), MEMBER(wait)});
}

template <class Sized>
Sized widened(const Sized& given) {
  Sized copy{};
  std::memcpy(&copy, &given, std::min<size_t>(given.size, sizeof copy));
  return copy;
}

template <class Item>
std::vector<Item> copies(const Item* const* items, uint32_t count) {
  std::vector<Item> all;
  for (uint32_t i = 0; i < count; ++i) {
    if (items == nullptr || items[i] == nullptr) throw Error("it counts more than it lists");
    check(all.emplace_back(widened(*items[i])));
  }
  return all;
}

}  // namespace

Offers::Offers(const sx_plugin& plugin) : abi_major(plugin.abi_major), abi_minor(plugin.abi_minor) {
  if (abi_major != SX_ABI_MAJOR || abi_minor > SX_ABI_MINOR) {
    throw Error(fmt::format("it needs ABI {}.{}, but this sexpgpu has ABI {}.{}", abi_major,
                            abi_minor, SX_ABI_MAJOR, SX_ABI_MINOR));
  }
  if (plugin.size < offsetof(sx_plugin, module_count)) throw Error("its sx_plugin has no `size`");
  const sx_plugin table = widened(plugin);
  for (const sx_module& module : copies(table.modules, table.module_count)) {
    modules.push_back({module.name, module.source != nullptr ? module.source : "",
                       copies(module.functions, module.function_count)});
  }
  backends = copies(table.backends, table.backend_count);
  encodings = copies(table.encodings, table.encoding_count);
  sinks = copies(table.sinks, table.sink_count);
  packs = copies(table.packs, table.pack_count);
  tokenizers = copies(table.tokenizers, table.tokenizer_count);
  collectives = copies(table.collectives, table.collective_count);
}

}  // namespace sx::host
