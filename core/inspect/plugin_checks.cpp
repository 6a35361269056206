#include "core/inspect/plugin_checks.hpp"

#include <fmt/format.h>

#include <set>
#include <sstream>

#include "core/conformance/suite.hpp"
#include "core/inspect/module_checks.hpp"
#include "core/lang/diagnostic.hpp"
#include "core/lang/modules.hpp"

namespace sx::inspect {
namespace {

constexpr int most_lines_of_a_failure = 40;

std::string indented(const std::string& failure) {
  std::istringstream lines(failure);
  std::string text;
  int count = 0;
  for (std::string line; getline(lines, line);) {
    if (++count > most_lines_of_a_failure) return text + "        ...\n";
    text += "        " + line + '\n';
  }
  return text;
}

// "cpu" is devices/cpu. Its collective only borrows the name.
std::string full_name(const host::Plugins& plugins, const std::string& name) {
  std::set<std::string> found;
  for (const host::PluginFile& file : plugins.all_files()) {
    if (file.name == name) return name;
    if (file.name.starts_with("collectives/")) continue;
    if (file.name.ends_with("/" + name)) found.insert(file.name);
  }
  if (found.size() > 1)
    throw Error(fmt::format("`{}` could be {}", name, fmt::join(found, " or ")));
  return found.empty() ? name : *found.begin();
}

class PluginTest {
 public:
  PluginTest(host::Plugins& plugins, const TestOptions& options,
             const std::function<void(const std::string&)>& print)
      : plugins_(plugins), options_(options), print_(print) {}

  bool run(const std::string& name) {
    const host::Offers* offers = lang::is_path(name) ? nullptr : plugins_.load(name);
    if (offers == nullptr) {
      check_module_on(name, options_.backend);
    } else {
      print_(fmt::format("ok    {} offers all that ABI {}.{} requires\n", name, offers->abi_major,
                         offers->abi_minor));
      ++passed_;
      for (const sx_backend& backend : offers->backends) check_device(backend.name);
      for (const sx_pack& pack : offers->packs) check_pack(pack);
      for (const host::OfferedModule& module : offers->modules)
        check_module_on(module.name, options_.backend);
    }
    if (!options_.only.empty() && !has_matched_)
      throw Error(fmt::format("no check has `{}` in its name", options_.only));
    print_(fmt::format("{} passed, {} failed\n", passed_, failed_));
    return failed_ == 0;
  }

 private:
  void examine(const std::string& name, const std::function<void()>& check) {
    const bool is_chosen = name.find(options_.only) != std::string::npos;
    has_matched_ |= is_chosen;
    if (!is_chosen && !name.ends_with(" loads")) return;
    std::string failure;
    try {
      check();
    } catch (const Error& error) {
      failure = lang::render(error, false);
    } catch (const std::runtime_error& error) {
      failure = lang::render(Error(error.what()), false);
    }
    ++(failure.empty() ? passed_ : failed_);
    print_(fmt::format("{:6}{}\n{}", failure.empty() ? "ok" : "FAIL", name, indented(failure)));
  }

  // --device cuda:1 also says which target to take, where cuda is what is tested.
  host::DeviceOptions options_for(const std::string& backend) const {
    host::DeviceOptions device = options_.device;
    if (backend != options_.backend) device.target.clear();
    return device;
  }

  void check_device(const std::string& backend) {
    const conformance::Target target(plugins_.backend(backend), options_for(backend));
    // One that cannot open says so once, and not in every check.
    std::ignore = host::Device(target.backend, target.options);
    for (const conformance::Check& check : conformance::device_checks())
      examine(check.name, [&] { check.run(target); });
  }

  void check_module_on(const std::string& module, const std::string& backend) {
    if (!tested_.emplace(module, backend).second) return;
    check_module(plugins_, module, backend, options_for(backend),
                 std::bind_front(&PluginTest::examine, this));
  }

  // What a pack declines falls back and passes, so it must also be seen to take something.
  void check_pack(const sx_pack& pack) {
    int used = 0, refused = 0;
    plugins_.watch_claims([&](const sx_pack& maker, bool is_used) {
      if (&maker == &pack) ++(is_used ? used : refused);
    });
    std::set<std::string> modules;
    bool is_in_suite = false;
    for (const char* const* listed = pack.operators; *listed != nullptr; ++listed) {
      const std::string name = *listed;
      is_in_suite |= name == "matmul" || name.starts_with("sexpgpu/nn:attention");
      if (name.find(':') != std::string::npos) modules.insert(name.substr(0, name.rfind(':')));
    }
    if (is_in_suite) check_device(pack.device);
    for (const std::string& module : modules) check_module_on(module, pack.device);
    plugins_.watch_claims(nullptr);
    examine(fmt::format("{} ran {} kernels in these checks", pack.name, used), [&] {
      if (refused > 0) throw Error(fmt::format("{} more differed from their definition", refused));
      if (used == 0 && pack.is_required == 0) throw Error("so nothing of it has been tested");
    });
  }

  host::Plugins& plugins_;
  const TestOptions& options_;
  const std::function<void(const std::string&)>& print_;
  std::set<std::pair<std::string, std::string>> tested_;  // modules, each with a device
  int passed_ = 0, failed_ = 0;
  bool has_matched_ = false;
};

}  // namespace

bool test_plugin(host::Plugins& plugins, const std::string& name, const TestOptions& options,
                 const std::function<void(const std::string&)>& print) {
  plugins.guard_kernels();
  return PluginTest(plugins, options, print).run(full_name(plugins, name));
}

}  // namespace sx::inspect
