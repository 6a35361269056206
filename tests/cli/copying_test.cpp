// A model's or an optimizer's file can be copied out of the standard library, to start a variant.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

class Copying : public Quickstart {
 protected:
  // The quickstart, with `name` from a copy of its file, must have the graphs that it had before.
  static void expect_same(const std::string& module, const std::string& file,
                          const std::string& name) {
    const std::string whole = "(require \"sexpgpu/" + module + "\")\n";
    write_file("mine.sx",
               whole + read_file(SEXPGPU_SOURCE_FOLDER "/stdlib/" + module + "/" + file));
    write_file("library.sx", whole + read_file("minimal.sx"));
    write_file("copy.sx", "(require \"./mine.sx\" " + name + ")\n" + read_file("minimal.sx"));
    const Ended copy = sexpgpu("explain copy.sx --device interp");
    EXPECT_EQ(copy.status, 0) << copy.err;
    EXPECT_EQ(copy.out, sexpgpu("explain library.sx --device interp").out) << file;
  }
};

TEST_F(Copying, AModel) {
  edit("cross-entropy gpt)", "cross-entropy)");
  expect_same("nn", "gpt.sx", "gpt");
  edit("(gpt ", "(gpt2 :context 16 ");
  expect_same("nn", "gpt2.sx", "gpt2");
  edit("(gpt2 ", "(llama ");
  expect_same("nn", "llama.sx", "llama");
}

TEST_F(Copying, AnOptimizer) {
  edit("(require \"sexpgpu/optim\" sgd)", "");
  expect_same("optim", "sgd.sx", "sgd");
  edit("(sgd ", "(adamw ");
  expect_same("optim", "adam.sx", "adamw");
}

}  // namespace
}  // namespace sx::test
