#include "core/cli/common_flags.hpp"
#include "core/repl/manual.hpp"

namespace sx::cli {
namespace {

class Doc : public Command {
  void declare(Flags& flags) override {
    flags.text("NAME", topic_, "", "A function, a module or a .sx file; without it, an index");
    plugins_.declare(flags);
  }

  int execute() override {
    print(repl::manual(*plugins_.load(), topic_));
    return 0;
  }

  std::optional<std::string> topic_;
  PluginFlags plugins_;
};

const bool has_doc =
    register_command("doc", "Show a signature and its docstring", std::make_unique<Doc>());

}  // namespace
}  // namespace sx::cli
