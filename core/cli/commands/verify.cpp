#include "core/bundle/manifest.hpp"
#include "core/cli/command_line.hpp"

namespace sx::cli {
namespace {

class Verify : public Command {
  void declare(Flags& flags) override { flags.required("DIR", folder_, "", "A bundle"); }

  int execute() override {
    bundle::verify(folder_);
    print("ok: the bundle matches its manifest\n");
    return 0;
  }

  std::string folder_;
};

const bool has_verify = register_command("verify", "Check a bundle's files against its manifest",
                                         std::make_unique<Verify>());

}  // namespace
}  // namespace sx::cli
