#include "core/host/plugins.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>
#include <functional>
#include <map>
#include <set>

#include "core/base/error.hpp"
#include "core/base/suggest.hpp"
#include "core/host/library.hpp"
#include "support/environment.hpp"

namespace sx::host {

// One kind of thing that plugins offer, and where it is looked for.
struct Kind {
  std::string noun;
  std::string subfolder;
  std::vector<std::string> extensions;
};

namespace {

namespace fs = std::filesystem;

const Kind modules{"module", "", {".so", ".sx"}};
const Kind devices{"device", "devices", {".so"}};
const Kind encodings{"encoding", "encodings", {".so"}};
const Kind sinks{"sink", "sinks", {".so"}};
const Kind packs{"kernel pack", "packs", {".so"}};
const Kind tokenizers{"tokenizer", "tokenizers", {".so"}};
const Kind collectives{"collective", "collectives", {".so"}};
const Kind foreign_libraries{"foreign library", "foreign", {".so"}};

constexpr int deepest_listed_folder = 2;

// A name comes from an experiment, which must not reach a library outside the plugin folders.
bool stays_inside(const fs::path& name) {
  return !name.empty() && name.is_relative() && std::ranges::count(name, fs::path("..")) == 0;
}

bool is_module_name(const std::string& name) {
  return std::ranges::none_of(
      std::array{&devices, &encodings, &sinks, &packs, &tokenizers, &collectives,
                 &foreign_libraries},
      [&](const Kind* kind) { return name.starts_with(kind->subfolder + "/"); });
}

bool is_file(const fs::path& path) {
  std::error_code ignored;
  return fs::is_regular_file(path, ignored);
}

bool is_same_file(const fs::path& a, const fs::path& b) {
  std::error_code ignored;
  return a == b || fs::equivalent(a, b, ignored);
}

std::string read_text(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) throw Error(fmt::format("cannot read {}", path.string()));
  return {std::istreambuf_iterator<char>(file), {}};
}

// By name, and a library before a source.
std::vector<PluginFile> files_in(const fs::path& folder, const Kind& kind) {
  std::vector<PluginFile> found;
  const fs::path root = folder / kind.subfolder;
  std::error_code unreadable;
  fs::recursive_directory_iterator entry(root,
                                         fs::directory_options::skip_permission_denied |
                                             fs::directory_options::follow_directory_symlink,
                                         unreadable);
  for (; entry != end(entry); entry.increment(unreadable)) {
    if (entry.depth() == deepest_listed_folder) entry.disable_recursion_pending();
    if (std::ranges::count(kind.extensions, entry->path().extension().string()) == 0) continue;
    if (std::error_code ignored; entry->is_directory(ignored)) continue;
    found.push_back({entry->path().lexically_relative(root).replace_extension(), entry->path()});
  }
  std::ranges::sort(found, {}, &PluginFile::path);
  return found;
}

// The name of each thing, as a file of its kind would have it.
std::vector<std::pair<const Kind*, std::string>> names_in(const Offers& offers) {
  std::vector<std::pair<const Kind*, std::string>> names;
  for (const auto& it : offers.modules) names.emplace_back(&modules, it.name);
  for (const auto& it : offers.backends) names.emplace_back(&devices, it.name);
  for (const auto& it : offers.encodings) names.emplace_back(&encodings, it.name);
  for (const auto& it : offers.sinks) names.emplace_back(&sinks, it.name);
  for (const auto& it : offers.tokenizers) names.emplace_back(&tokenizers, it.name);
  for (const auto& it : offers.collectives) names.emplace_back(&collectives, it.name);
  for (const auto& it : offers.packs)
    names.emplace_back(&packs, it.device + ("/" + std::string(it.name)));
  return names;
}

}  // namespace

struct Plugins::State {
  std::vector<fs::path> folders;
  std::map<fs::path, fs::path> located;
  std::vector<std::pair<fs::path, const Offers*>> loaded;  // in order
  std::map<std::pair<const Kind*, std::string>, fs::path> owners;
  ClaimWatcher on_claim;
  bool guards_kernels = false;

  std::vector<std::string> names(const Kind& kind) const {
    std::set<std::string> found;
    for (const fs::path& folder : folders) {
      for (const PluginFile& file : files_in(folder, kind)) {
        if (is_file(file.path)) found.insert(file.name);
      }
    }
    if (&kind == &modules) std::erase_if(found, std::not_fn(is_module_name));
    return {found.begin(), found.end()};
  }

  // Where a name could be: each path within its folder, and whole.
  std::vector<std::pair<fs::path, fs::path>> places(const Kind& kind,
                                                    const std::string& name) const {
    std::vector<std::pair<fs::path, fs::path>> all;
    for (const fs::path& folder : folders) {
      for (const std::string& extension : kind.extensions) {
        const fs::path inner = (fs::path(kind.subfolder) / (name + extension)).lexically_normal();
        all.emplace_back(inner, folder / inner);
      }
    }
    return all;
  }

  fs::path locate(const Kind& kind, const std::string& name) {
    if (!stays_inside(name)) {
      throw Error(fmt::format("`{}` cannot name a {}: it must be a path inside a plugin folder",
                              name, kind.noun));
    }
    std::string tried;
    for (const auto& [inner, path] : places(kind, name)) {
      if (is_file(path)) return located[inner] = path;
      tried += "\n  tried " + path.string();
    }
    // By its spelling, "gpu" is nearest to the wrong device.
    const std::string hint = nearest_or_all(name == "gpu" ? "" : name, names(kind));
    throw Error(fmt::format("there is no {} `{}`{}{}", kind.noun, name, hint, tried));
  }

  // The loaded plugin that has this name, else the file that would be loaded for it.
  std::optional<fs::path> owner_of(const Kind& kind, const std::string& name) const {
    if (const auto found = owners.find({&kind, name}); found != owners.end()) return found->second;
    if (&kind == &modules && name == "sexpgpu/prelude") return executable_path();
    for (const auto& [inner, path] : places(kind, name)) {
      if (is_file(path)) return path;
    }
    return std::nullopt;
  }

  const Offers& load(const fs::path& path) {
    for (const auto& [other, offers] : loaded) {
      if (is_same_file(other, path)) return *offers;
    }
    const Offers& offers = load_library(path);
    const auto offered = names_in(offers);
    for (const auto& [kind, name] : offered) {
      const fs::path owner = owner_of(*kind, name).value_or(path);
      if (is_same_file(owner, path) && std::ranges::count(offered, std::pair(kind, name)) == 1)
        continue;
      throw Error(fmt::format("cannot load the plugin {}: the name of its {}, `{}`, is taken by {}",
                              path.string(), kind->noun, name, owner.string()));
    }
    for (const auto& name : offered) owners[name] = path;
    return *loaded.emplace_back(path, &offers).second;
  }

  template <class Item>
  const Item& find(const Kind& kind, std::vector<Item> Offers::* items, const std::string& name) {
    const auto owner = owners.find({&kind, name});
    const fs::path path = owner != owners.end() ? owner->second : locate(kind, name);
    for (const Item& item : load(path).*items) {
      if (item.name == name) return item;
    }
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
  std::ranges::for_each(support::listed_in("SEXPGPU_PLUGIN_PATH"), search);
  search(own_folder);
}

Plugins::~Plugins() = default;

ModuleSource Plugins::module(const std::string& name) {
  if (!state_->owners.contains({&modules, name})) {
    const fs::path path = state_->locate(modules, name);
    if (path.extension() == ".sx") return {path.string(), read_text(path)};
  }
  const OfferedModule& module = state_->find(modules, &Offers::modules, name);
  return {state_->owners.at({&modules, name}), module.source, module.functions};
}

std::vector<std::string> Plugins::module_names() const { return state_->names(modules); }

std::vector<std::string> Plugins::readable_module_names() const {
  std::vector<std::string> names = module_names();
  std::erase_if(names, [&](const std::string& name) {
    const fs::path path = state_->owner_of(modules, name).value_or("");
    return path.extension() != ".sx" && !state_->owners.contains({&modules, name}) &&
           !is_same_file(path, state_->folders.back() / (name + ".so"));
  });
  return names;
}

std::vector<std::string> Plugins::backend_names() const { return state_->names(devices); }
std::vector<std::string> Plugins::sink_names() const { return state_->names(sinks); }

std::vector<PluginFile> Plugins::all_files() const {
  std::vector<PluginFile> all;
  for (const fs::path& folder : state_->folders)
    std::ranges::move(files_in(folder, modules), std::back_inserter(all));
  return all;
}

const Offers* Plugins::load(const std::string& name) {
  const fs::path path = state_->locate(modules, name);
  return path.extension() == ".so" ? &state_->load(path) : nullptr;
}

Backend Plugins::backend(const std::string& name) {
  Backend backend{&state_->find(devices, &Offers::backends, name),
                  {},
                  state_->on_claim,
                  state_->guards_kernels};
  const std::vector<std::string> off = support::listed_in("SEXPGPU_PACKS_OFF");
  const auto is_off = [&](const std::string& pack) { return std::ranges::count(off, pack) != 0; };
  for (const std::string& file : state_->names(packs)) {
    if (!file.starts_with(name + "/")) continue;
    const std::string pack = file.substr(name.size() + 1);
    try {
      if (!is_off(pack)) state_->load(state_->locate(packs, file));
    } catch (const Error& failure) {
      throw Error(fmt::format("{}\n  SEXPGPU_PACKS_OFF={} goes without it", failure.what(), pack));
    }
  }
  for (const auto& [path, offers] : state_->loaded) {
    for (const sx_pack& pack : offers->packs) backend.packs.push_back(&pack);
  }
  std::erase_if(backend.packs, [&](const sx_pack* pack) { return is_off(pack->name); });
  return backend;
}

const sx_encoding& Plugins::encoding(const std::string& name) {
  return state_->find(encodings, &Offers::encodings, name);
}

const sx_sink& Plugins::sink(const std::string& name) {
  return state_->find(sinks, &Offers::sinks, name);
}

const sx_tokenizer& Plugins::tokenizer(const std::string& name) {
  return state_->find(tokenizers, &Offers::tokenizers, name);
}

const sx_collective& Plugins::collective(const std::string& name) {
  return state_->find(collectives, &Offers::collectives, name);
}

fs::path Plugins::foreign_library(const std::string& name) {
  return state_->locate(foreign_libraries, name);
}

void Plugins::watch_claims(ClaimWatcher watcher) { state_->on_claim = std::move(watcher); }
void Plugins::guard_kernels() { state_->guards_kernels = true; }

const std::vector<fs::path>& Plugins::folders() const { return state_->folders; }

const std::map<fs::path, fs::path>& Plugins::files() const { return state_->located; }

}  // namespace sx::host
