#include <unistd.h>

#include "core/cli/common_flags.hpp"
#include "core/cli/environment.hpp"
#include "core/repl/prompt.hpp"

namespace sx::cli {
namespace {

// What `eval` and `repl` share.
class SessionCommand : public Command {
 protected:
  void declare(Flags& flags) override {
    flags.text("FILE", file_, "", "A .sx file to evaluate first");
    flags.repeated("--set", overrides_, "NAME=VALUE", "Replace a top-level defvar of FILE");
    flags.text("--weights", weights_, "FILE", "Give `model` these safetensors weights");
    plugins_.declare(flags);
    device_.declare(flags);
  }

  int execute() override {
    if (!file_ && !overrides_.empty()) throw UsageError("--set needs a FILE");
    if (!file_ && weights_) throw UsageError("--weights needs a FILE");
    const auto plugins = plugins_.load();
    repl::Session session(*plugins, device_.backend(), device_.options(),
                          isatty(STDOUT_FILENO) != 0);
    use(session, file_ ? std::optional(session.load(*file_, overrides_, weights_)) : std::nullopt);
    return 0;
  }

  virtual void use(repl::Session& session, const std::optional<lang::Value>& of_file) = 0;

 private:
  std::optional<std::string> file_, weights_;
  std::vector<std::string> overrides_;
  PluginFlags plugins_;
  DeviceFlags device_;
};

class Eval : public SessionCommand {
  void declare(Flags& flags) override {
    SessionCommand::declare(flags);
    flags.text("-e,--expression", expression_, "EXPR", "Evaluate this, after any FILE");
  }

  void use(repl::Session& session, const std::optional<lang::Value>& of_file) override {
    if (expression_) {
      print(session.text_of(session.enter("-e", *expression_)) + '\n');
    } else if (of_file) {
      print(session.text_of(*of_file) + '\n');
    } else {
      throw UsageError("eval needs a FILE, or -e EXPR");
    }
  }

  std::optional<std::string> expression_;
};

class Repl : public SessionCommand {
  void use(repl::Session& session, const std::optional<lang::Value>&) override {
    const std::string cache = cache_folder();
    converse(session, {.colour = stderr_takes_colour(),
                       .history_file = cache.empty() ? "" : cache + "/history"});
  }
};

const bool has_eval =
    register_command("eval", "Print the last value of a file or an expression",
                     std::make_unique<Eval>()) &&
    register_command("repl", "Evaluate expressions at a prompt", std::make_unique<Repl>());

}  // namespace
}  // namespace sx::cli
