#include "core/experiment/parameters.hpp"

#include <fmt/core.h>
#include <fnmatch.h>

#include <set>

#include "core/base/suggest.hpp"
#include "core/lang/expect.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

class Walk {
 public:
  explicit Walk(const Trace& trace) : trace_(trace) {}

  void visit(const Value& value, const std::string& path) {
    if (const auto* tensor = value.get_if<Tensor>()) {
      if (trace_.parameters.contains(tensor->id) && is_new(tensor->node)) add(*tensor, path);
    } else if (value.list() != nullptr && is_new(value.list())) {
      int64_t index = 0;
      for (const Value& item : value.list()->items) visit(item, extended(path, index++));
    } else if (value.record() != nullptr && is_new(value.record())) {
      const Values parts = as_list((*value.record())["parts"], "a layer's parts");
      layers_.push_back(show((*value.record())["kind"]));
      for (size_t i = 0; i + 1 < parts.size(); i += 2)
        visit(parts[i + 1], extended(path, parts[i]));
      layers_.pop_back();
    }
  }

  std::vector<NamedParameter> found;

 private:
  static std::string extended(const std::string& path, const Value& key) {
    const auto* keyword = key.get_if<Keyword>();
    return path + (path.empty() ? "" : ".") + (keyword != nullptr ? *keyword->name : show(key));
  }

  bool is_new(const void* object) { return visited_.insert(object).second; }

  void add(Tensor parameter, const std::string& name) {
    if (!names_.insert(name).second) {
      throw Error(fmt::format("two parameters are called {}", name), parameter.node->origin);
    }
    found.push_back({name, parameter.id, layers_});
  }

  const Trace& trace_;
  std::set<const void*> visited_;
  std::set<std::string> names_;
  std::vector<std::string> layers_;
};

}  // namespace

std::vector<NamedParameter> name_parameters(const Trace& trace, const Value& model) {
  Walk walk(trace);
  walk.visit(model, "");
  return std::move(walk.found);
}

bool matches(const std::string& pattern, const std::string& name) {
  return fnmatch(pattern.c_str(), name.c_str(), 0) == 0 ||
         fnmatch((pattern + ".*").c_str(), name.c_str(), 0) == 0;
}

std::string suggest_path(const std::string& pattern, const std::vector<std::string>& names) {
  std::set<std::string> paths(names.begin(), names.end());
  for (const std::string& name : names) {
    for (size_t dot = name.find('.'); dot != std::string::npos; dot = name.find('.', dot + 1)) {
      paths.insert(name.substr(0, dot));
    }
  }
  return did_you_mean(pattern, {paths.begin(), paths.end()});
}

}  // namespace sx::experiment
