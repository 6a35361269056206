#include "core/base/error.hpp"
#include "core/cli/common_flags.hpp"
#include "core/inspect/listing.hpp"
#include "core/inspect/plugin_checks.hpp"

namespace sx::cli {
namespace {

class Plugins : public Command {
  void declare(Flags& flags) override {
    flags.text("ACTION", action_, "", "list (the default), or test");
    flags.text("NAME", name_, "", "The plugin to test");
    flags.text("--only", only_, "TEXT", "Run only the checks with this in their name");
    plugins_.declare(flags);
    device_.declare(flags);
  }

  int execute() override {
    if (action_.value_or("list") == "list" && !name_) {
      print(inspect::listing(*plugins_.load()));
      return 0;
    }
    if (action_ != "test" || !name_)
      throw UsageError("write `plugins list` or `plugins test NAME`");
    const inspect::TestOptions options{device_.backend(), device_.options(), only_.value_or("")};
    return inspect::test_plugin(*plugins_.load(), *name_, options, print) ? 0 : 1;
  }

  std::optional<std::string> action_, name_, only_;
  PluginFlags plugins_;
  DeviceFlags device_;
};

const bool has_plugins =
    register_command("plugins", "List the plugins, or run the conformance suite on one",
                     std::make_unique<Plugins>());

}  // namespace
}  // namespace sx::cli
