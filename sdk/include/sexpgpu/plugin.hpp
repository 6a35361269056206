// Describes a plugin to the host:
//
//   const sx_plugin* sexpgpu_plugin(const sx_host*, const sx_error* error) {
//     return sx::offer(error, [](sx::Plugin& plugin) { plugin.add(sx::make_module(name, text)); });
//   }
#pragma once

#include <deque>
#include <sexpgpu/error.hpp>
#include <vector>

namespace sx {

inline sx_module make_module(const char* name, const char* source) {
  return {sizeof(sx_module), name, source, 0, nullptr};
}

class Plugin {
 public:
  void add(sx_module module, std::initializer_list<sx_function> functions = {}) {
    Offers<sx_function>& own = functions_.emplace_back();
    for (const sx_function& function : functions)
      own.add(function, module.functions, module.function_count);
    modules_.add(module, table_.modules, table_.module_count);
  }
  void add(const sx_backend& backend) {
    backends_.add(backend, table_.backends, table_.backend_count);
  }
  void add(const sx_encoding& encoding) {
    encodings_.add(encoding, table_.encodings, table_.encoding_count);
  }
  void add(const sx_sink& sink) { sinks_.add(sink, table_.sinks, table_.sink_count); }
  void add(const sx_pack& pack) { packs_.add(pack, table_.packs, table_.pack_count); }
  void add(const sx_tokenizer& tokenizer) {
    tokenizers_.add(tokenizer, table_.tokenizers, table_.tokenizer_count);
  }
  void add(const sx_collective& collective) {
    collectives_.add(collective, table_.collectives, table_.collective_count);
  }

  const sx_plugin* table() {
    table_.size = sizeof table_;
    table_.abi_major = SX_ABI_MAJOR;
    table_.abi_minor = SX_ABI_MINOR;
    return &table_;
  }

 private:
  template <class Item>
  struct Offers {
    void add(const Item& item, const Item* const*& array, uint32_t& count) {
      pointers.push_back(&items.emplace_back(item));
      array = pointers.data();
      count = uint32_t(pointers.size());
    }
    std::deque<Item> items;
    std::vector<const Item*> pointers;
  };

  sx_plugin table_{};
  Offers<sx_module> modules_;
  std::deque<Offers<sx_function>> functions_;  // of each module
  Offers<sx_backend> backends_;
  Offers<sx_encoding> encodings_;
  Offers<sx_sink> sinks_;
  Offers<sx_pack> packs_;
  Offers<sx_tokenizer> tokenizers_;
  Offers<sx_collective> collectives_;
};

template <class Fill>
const sx_plugin* offer(const sx_error* error, const Fill& fill) noexcept {
  const sx_plugin* table = nullptr;
  guarded(error, [&] {
    static Plugin plugin = [&] {
      Plugin filled;
      fill(filled);
      return filled;
    }();
    table = plugin.table();
  });
  return table;
}

}  // namespace sx
