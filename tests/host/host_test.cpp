#include <gmock/gmock.h>

#include "core/host/device.hpp"
#include "core/host/plugins.hpp"
#include "core/ir/builder.hpp"
#include "tests/support/scratch.hpp"

namespace sx::host {
namespace {

using namespace test;
using testing::HasSubstr;
using testing::StartsWith;

const std::string fixtures = SEXPGPU_BUILD_FOLDER "/tests/host/plugins";
const std::string own_folder = fs::canonical(SEXPGPU_BUILD_FOLDER) / "lib/sexpgpu";

class Finding : public InScratchFolder {
 protected:
  Finding() { unsetenv("SEXPGPU_PLUGIN_PATH"); }
  ~Finding() override { unsetenv("SEXPGPU_PLUGIN_PATH"); }

  static std::string failure_requiring(const std::string& name) {
    return failure_of([&] { Plugins({fixtures}).module(name); });
  }
};

TEST_F(Finding, AModuleIsALibraryOrASourceFile) {
  write_file("mine/acme/layers.sx", "(provide)");
  Plugins plugins({"mine", fixtures});
  EXPECT_EQ(plugins.module("good").text, "(defvar answer 42)");
  EXPECT_EQ(plugins.module("acme/layers").text, "(provide)");
  EXPECT_THAT(plugins.module_names(), testing::IsSupersetOf({"acme/layers", "good"}));
  EXPECT_THAT(plugins.module_names(), testing::Not(testing::Contains("devices/interp")));
}

TEST_F(Finding, TheFlagComesBeforeTheEnvironment) {
  write_file("flag/m.sx", "flag");
  write_file("environment/m.sx", "environment");
  setenv("SEXPGPU_PLUGIN_PATH", "absent:environment", 1);
  EXPECT_EQ(Plugins({"flag"}).module("m").text, "flag");
  EXPECT_EQ(Plugins({}).module("m").text, "environment");
}

TEST_F(Finding, NeverLooksOutsideThePluginFolders) {
  fs::copy(fixtures + "/good.so", ".");
  setenv("SEXPGPU_PLUGIN_PATH", ":", 1);
  EXPECT_THAT(failure_of([] { Plugins({}).module("good"); }), StartsWith("there is no module"));
  EXPECT_EQ(failure_requiring("../plugins/good"),
            "`../plugins/good` cannot name a module: it must be a path inside a plugin folder");
  EXPECT_THAT(failure_requiring(fixtures + "/good"), HasSubstr("cannot name a module"));
}

TEST_F(Finding, AMissSuggestsANameAndListsThePathsTried) {
  EXPECT_EQ(failure_of([] { Plugins({}).backend("intrep"); }),
            "there is no device `intrep`; did you mean `interp`?\n  tried " + own_folder +
                "/devices/intrep.so");
  EXPECT_THAT(failure_of([] { Plugins({}).backend("abacus"); }), HasSubstr("`abacus`; found: "));
}

TEST_F(Finding, ABrokenPluginIsNamedWithTheCause) {
  const std::string start = "cannot load the plugin " + fixtures;
  EXPECT_EQ(failure_requiring("newer"),
            start + "/newer.so: it needs ABI 1.1, but this sexpgpu has ABI 1.0");
  EXPECT_EQ(failure_requiring("failing"), start + "/failing.so: no licence");
  EXPECT_EQ(failure_requiring("no_entry"),
            start + "/no_entry.so: it does not export sexpgpu_plugin");
  EXPECT_EQ(failure_requiring("major"),
            start + "/major.so: it needs ABI 2.0, but this sexpgpu has ABI 1.0");
  EXPECT_EQ(failure_requiring("dependent"),
            start +
                "/dependent.so: libfixture-dependency.so: cannot open shared object file: No "
                "such file or directory");
  EXPECT_EQ(failure_requiring("hollow"), start + "/hollow.so: it offers a sink with no `open`");
  EXPECT_EQ(failure_requiring("greedy"),
            start + "/greedy.so: the name of its module, `sexpgpu/nn`, is taken by " + own_folder +
                "/sexpgpu/nn.so");

  write_file("mine/text.so", "not a library");
  EXPECT_THAT(failure_of([] { Plugins({"mine"}).load("text"); }),
              testing::EndsWith("/mine/text.so: file too short"));
}

TEST_F(Finding, AFileMustOfferWhatItIsNamedAfter) {
  fs::create_directory("mine");
  fs::copy(fixtures + "/good.so", "mine/one.so");
  fs::copy(fixtures + "/good.so", "mine/two.so");
  Plugins plugins({"mine"});
  EXPECT_THAT(failure_of([&] { plugins.module("one"); }),
              testing::EndsWith("one.so offers no module `one`"));
  EXPECT_EQ(plugins.module("good").text, "(defvar answer 42)");
  EXPECT_THAT(
      failure_of([&] { plugins.load("two"); }),
      testing::MatchesRegex(".*two.so: the name of its module, `good`, is taken by .*one.so"));
}

TEST_F(Finding, LoadingOffersWhatShorterStructsHold) {
  Plugins plugins({fixtures});
  EXPECT_EQ(plugins.module("older").text, "(defvar answer 42)");
  EXPECT_TRUE(plugins.module("older").functions.empty());
  EXPECT_TRUE(plugins.load("older")->sinks.empty());
  Device device(plugins.backend("older"), {});
  EXPECT_EQ(device.capacity(), std::nullopt);
  EXPECT_EQ(device.queue_depth(), 1);
}

// total += x, where x must be below 10.
ir::Graph accumulate() {
  const Type pair(SX_F32, {2});
  ir::Builder builder;
  const Id total = builder.input(pair);
  const Id x = builder.input(pair);
  const Id checked =
      builder.check(x, builder.pointwise(SX_LESS, {x, builder.full(pair, 10)}), "too big");
  return builder.extract({total, x}, {builder.pointwise(SX_ADD, {total, checked})});
}

TEST(Device, KeepsStateUntilACheckFails) {
  Device device(Plugins({}).backend("interp"), {});
  const Executable executable = device.compile(accumulate(), 1);
  std::array<float, 2> values{1, 2};
  const Buffer total = device.allocate(sizeof values);
  const Buffer x = device.allocate(sizeof values);
  device.upload(total, &values, sizeof values);
  device.upload(x, &values, sizeof values);
  device.execute(executable, {total.get(), x.get()}, {total.get()});
  EXPECT_FALSE(device.synchronize());

  values[1] = 12;
  device.upload(x, &values, sizeof values);
  device.execute(executable, {total.get(), x.get()}, {total.get()});
  const Fault fault = device.synchronize().value_or(Fault{});
  EXPECT_EQ(fault.message, "too big");
  EXPECT_EQ(fault.position, 1);
  EXPECT_EQ(fault.value, 12);
  device.download(&values, total, sizeof values);
  EXPECT_THAT(values, testing::ElementsAre(2, 4));
}

TEST(Device, DescribesAPlanWithoutOpening) {
  EXPECT_FALSE(describe(Plugins({}).backend("interp"), {}, *accumulate(), 1).kernels.empty());
}

}  // namespace
}  // namespace sx::host
