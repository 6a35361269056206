#include "core/host/plugins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <map>
#include <set>
#include <span>
#include <sstream>

#include "core/base/error.hpp"
#include "core/base/suggest.hpp"
#include "core/host/library.hpp"

namespace sx::host {
namespace {

namespace fs = std::filesystem;

// One kind of thing that plugins offer, and where it is looked for.
struct Kind {
  std::string noun;
  std::string subfolder;
  std::vector<std::string> extensions;
};

const Kind modules{"module", "", {".so", ".sx"}};
const Kind devices{"device", "devices", {".so"}};
const Kind encodings{"encoding", "encodings", {".so"}};
const Kind sinks{"sink", "sinks", {".so"}};
const Kind packs{"kernel pack", "packs", {".so"}};
const Kind tokenizers{"tokenizer", "tokenizers", {".so"}};

constexpr int deepest_listed_folder = 2;

auto modules_of(const sx_plugin& it) { return std::span(it.modules, it.module_count); }
auto backends_of(const sx_plugin& it) { return std::span(it.backends, it.backend_count); }
auto encodings_of(const sx_plugin& it) { return std::span(it.encodings, it.encoding_count); }
auto sinks_of(const sx_plugin& it) { return std::span(it.sinks, it.sink_count); }
auto tokenizers_of(const sx_plugin& it) { return std::span(it.tokenizers, it.tokenizer_count); }

// A name comes from an experiment, which must not reach a library outside the plugin folders.
bool stays_inside(const fs::path& name) {
  return !name.empty() && name.is_relative() && std::ranges::count(name, fs::path("..")) == 0;
}

bool is_module_name(const std::string& name) {
  return std::ranges::none_of(
      std::array{&devices, &encodings, &sinks, &packs, &tokenizers},
      [&](const Kind* kind) { return name.starts_with(kind->subfolder + "/"); });
}

std::vector<std::string> listed_in(const char* variable) {
  const char* value = std::getenv(variable);
  std::istringstream list(value != nullptr ? value : "");
  std::vector<std::string> entries;
  for (std::string entry; std::getline(list, entry, ':');) entries.push_back(entry);
  return entries;
}

std::string read_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}", path.string()));
  return {std::istreambuf_iterator<char>(file), {}};
}

}  // namespace

struct Plugins::State {
  std::vector<fs::path> folders;
  std::map<fs::path, fs::path> located;
  std::map<fs::path, sx_plugin> loaded;
  std::vector<const sx_pack*> loaded_packs;

  std::vector<std::string> names(const Kind& kind) const {
    std::set<std::string> found;
    for (const fs::path& folder : folders) {
      const fs::path root = folder / kind.subfolder;
      std::error_code unreadable;
      fs::recursive_directory_iterator entry(root, fs::directory_options::skip_permission_denied,
                                             unreadable);
      for (; entry != end(entry); entry.increment(unreadable)) {
        if (entry.depth() == deepest_listed_folder) entry.disable_recursion_pending();
        if (std::ranges::count(kind.extensions, entry->path().extension().string()) == 0) continue;
        found.insert(entry->path().lexically_relative(root).replace_extension().string());
      }
    }
    if (&kind == &modules) std::erase_if(found, std::not_fn(is_module_name));
    return {found.begin(), found.end()};
  }

  fs::path locate(const Kind& kind, const std::string& name) {
    if (!stays_inside(name)) {
      throw Error(fmt::format("`{}` cannot name a {}: it must be a path inside a plugin folder",
                              name, kind.noun));
    }
    std::string tried;
    for (const fs::path& folder : folders) {
      for (const std::string& extension : kind.extensions) {
        const fs::path inner = (fs::path(kind.subfolder) / (name + extension)).lexically_normal();
        const fs::path path = folder / inner;
        if (std::error_code ignored; fs::is_regular_file(path, ignored))
          return located[inner] = path;
        tried += "\n  tried " + path.string();
      }
    }
    const std::vector<std::string> known = names(kind);
    std::string hint = did_you_mean(name, known);
    if (hint.empty() && !known.empty()) hint = fmt::format("; found: {}", fmt::join(known, ", "));
    throw Error(fmt::format("there is no {} `{}`{}{}", kind.noun, name, hint, tried));
  }

  void load(const fs::path& path) {
    if (loaded.contains(path)) return;
    const sx_plugin& plugin = loaded.emplace(path, load_library(path)).first->second;
    loaded_packs.insert(loaded_packs.end(), plugin.packs, plugin.packs + plugin.pack_count);
  }

  template <class Item>
  using Offers = std::span<const Item* const> (*)(const sx_plugin&);

  template <class Item>
  const Item* find_loaded(Offers<Item> offers, const std::string& name) const {
    for (const auto& [path, plugin] : loaded) {
      for (const Item* item : offers(plugin)) {
        if (item->name == name) return item;
      }
    }
    return nullptr;
  }

  template <class Item>
  const Item& find(const Kind& kind, Offers<Item> offers, const std::string& name) {
    if (const Item* item = find_loaded(offers, name)) return *item;
    const fs::path path = locate(kind, name);
    load(path);
    if (const Item* item = find_loaded(offers, name)) return *item;
    throw Error(fmt::format("the plugin {} offers no {} `{}`", path.string(), kind.noun, name));
  }
};

Plugins::Plugins(const std::vector<fs::path>& folders)
    : Plugins(folders, plugin_folder_of(executable_path())) {}

Plugins::Plugins(const std::vector<fs::path>& folders, const fs::path& own_folder)
    : state_(std::make_unique<State>()) {
  const auto search = [&](const fs::path& folder) {
    // Unlike in PATH, an empty entry never stands for the working directory.
    if (!folder.empty()) state_->folders.push_back(fs::absolute(folder).lexically_normal());
  };
  std::ranges::for_each(folders, search);
  std::ranges::for_each(listed_in("SEXPGPU_PLUGIN_PATH"), search);
  search(own_folder);
}

Plugins::~Plugins() = default;

ModuleSource Plugins::module(const std::string& name) {
  if (state_->find_loaded(modules_of, name) == nullptr) {
    const fs::path path = state_->locate(modules, name);
    if (path.extension() == ".sx") return {path.string(), read_text(path)};
  }
  return {name + ".sx", state_->find(modules, modules_of, name).source};
}

std::vector<std::string> Plugins::module_names() const { return state_->names(modules); }
std::vector<std::string> Plugins::backend_names() const { return state_->names(devices); }
std::vector<std::string> Plugins::sink_names() const { return state_->names(sinks); }

void Plugins::load(const std::string& name) {
  const fs::path path = state_->locate(modules, name);
  if (path.extension() == ".so") state_->load(path);
}

Backend Plugins::backend(const std::string& name) {
  const sx_backend& table = state_->find(devices, backends_of, name);
  for (const std::string& pack : state_->names(packs)) {
    if (pack.starts_with(name + "/")) state_->load(state_->locate(packs, pack));
  }
  Backend backend{&table, state_->loaded_packs};
  for (const std::string& unwanted : listed_in("SEXPGPU_PACKS_OFF"))
    std::erase_if(backend.packs, [&](const sx_pack* pack) { return pack->name == unwanted; });
  return backend;
}

const sx_encoding& Plugins::encoding(const std::string& name) {
  return state_->find(encodings, encodings_of, name);
}

const sx_sink& Plugins::sink(const std::string& name) {
  return state_->find(sinks, sinks_of, name);
}

const sx_tokenizer& Plugins::tokenizer(const std::string& name) {
  return state_->find(tokenizers, tokenizers_of, name);
}

const std::vector<fs::path>& Plugins::folders() const { return state_->folders; }

const std::map<fs::path, fs::path>& Plugins::files() const { return state_->located; }

}  // namespace sx::host
