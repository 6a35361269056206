#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

const fs::path build = SEXPGPU_BUILD_FOLDER;

Ended shell(const std::string& line) {
  const int status = std::system(("(" + line + ") >.out 2>.err").c_str());
  return {WEXITSTATUS(status), read_file(".out"), read_file(".err")};
}

class Bundle : public Quickstart {
 protected:
  // LLVM takes a while to copy, so most tests go without it.
  static Ended bundle(const std::string& arguments = "minimal.sx") {
    return sexpgpu("bundle -o b --device interp " + arguments);
  }

  static std::vector<double> own_losses(const std::string& arguments = "minimal.sx") {
    fs::remove_all("own");
    const Ended run = sexpgpu("run --device interp --steps 1 --out own " + arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    return metric("own/metrics.jsonl", "train/loss");
  }

  static std::vector<double> bundled_losses(const std::string& arguments = "") {
    fs::remove_all("there");
    const Ended run = shell("env -i b/run.sh --steps 1 --out there " + arguments);
    EXPECT_EQ(run.status, 0) << run.err;
    return metric("there/metrics.jsonl", "train/loss");
  }

  static void expect_refusal(const Ended& ended, const std::string& reason) {
    EXPECT_EQ(ended.status, 1);
    EXPECT_THAT(ended.err, HasSubstr(reason));
  }
};

TEST_F(Bundle, MovedAndAloneItReproducesTheLossesWithAPackAndItsLibrary) {
  fs::create_directories("checkout/bin");
  fs::copy(build / "bin/sexpgpu", "checkout/bin");
  fs::copy(build / "lib", "checkout/lib", fs::copy_options::recursive);
  fs::copy(build / "tests/packs/plugins/packs/cpu", "checkout/vendor");
  edit("(defvar model (gpt :vocab 32 :layers 2",
       "(defvar layers 2) (defvar model (gpt :vocab 32 :layers layers");
  fs::rename("minimal.sx", "checkout/minimal.sx");
  fs::rename("data", "checkout/data");
  const std::string experiment = " minimal.sx --set layers=1 --plugin-path vendor --plugin loops";
  const Ended made = shell("cd checkout && bin/sexpgpu run --device cpu --out ../own" + experiment +
                           " && bin/sexpgpu bundle -o ../b" + experiment);
  ASSERT_EQ(made.status, 0) << made.err;
  fs::remove_all("checkout");
  fs::rename("b", "a: GPU box's $folder");

  const Ended run =
      shell("env -i LD_DEBUG=libs LD_DEBUG_OUTPUT=loader a:*/run.sh --out there --profile");
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, HasSubstr("by loops"));
  EXPECT_EQ(metric("there/metrics.jsonl", "train/loss").size(), 20);
  EXPECT_EQ(metric("there/metrics.jsonl", "train/loss"), metric("own/metrics.jsonl", "train/loss"));

  const std::string loaded = "sed -n 's/.*calling init: //p' loader.* | ";
  EXPECT_THAT(shell(loaded + "grep 'GPU box'").out, HasSubstr("libtest-vendor.so"));
  EXPECT_EQ(
      shell(loaded + "grep -Ev 'GPU box|/(ld-linux.*|lib(c|m|dl|rt|pthread|resolv).so.[0-9])$'")
          .out,
      "");
}

TEST_F(Bundle, ADeviceLeavesTheOthersOutAndIsOnlyTheDefault) {
  EXPECT_THAT(bundle().out, testing::MatchesRegex("bundled: b/run.sh, .* MB, for interp, .*\n"));
  EXPECT_THAT(names_in("b/lib/sexpgpu/devices"), ElementsAre("interp.so"));
  EXPECT_THAT(names_in("b/lib/sexpgpu/encodings"), ElementsAre("jsonl.gz.so"));
  EXPECT_THAT(names_in("b/lib"), Not(testing::Contains(HasSubstr("LLVM"))));
  EXPECT_THAT(names_in("b/lib"), Not(testing::Contains("libc.so.6")));
  EXPECT_THAT(names_in("b/files"), ElementsAre("data", "minimal.sx"));
  EXPECT_EQ(bundled_losses("--metrics 'jsonl:my metrics'"), own_losses());
  EXPECT_TRUE(fs::exists("my metrics"));
  expect_refusal(shell("SEXPGPU_DEVICE=cpu b/run.sh"), "there is no device `cpu`");
}

TEST_F(Bundle, FilesKeepTheirNamesForEachOther) {
  edit("\"data/tiny-train", "\"empty/../../../data/*-train");
  edit("(defvar optimizer (sgd :lr 0.5))",
       R"((require "../common/a.sx" rate) (require "acme/tools" factor)
          (defvar optimizer (sgd :lr (* factor rate))))");
  fs::create_directories("src/run/empty");
  fs::rename("minimal.sx", "src/run/minimal.sx");
  write_file("src/common/a.sx", R"((require "./b.sx" base) (defvar rate base))");
  write_file("src/common/b.sx", "(defvar base 0.5)");
  write_file("src/unused.sx", "");
  write_file("plugins/acme/tools.sx", R"((require "./part.sx" part) (defvar factor part))");
  write_file("plugins/acme/part.sx", "(defvar part 0.5)");
  const std::string experiment =
      "--plugin-path plugins '" + fs::absolute("src/run/minimal.sx").string() + "'";
  const std::vector<double> losses = own_losses(experiment);
  ASSERT_EQ(bundle(experiment).err, "");
  for (const char* folder : {"src", "data", "plugins"}) fs::remove_all(folder);
  EXPECT_THAT(names_in("b/files/src"), ElementsAre("common", "run"));
  EXPECT_EQ(bundled_losses(), losses);
}

TEST_F(Bundle, FilesNamedByAbsolutePathAreCarriedToo) {
  own_losses();
  const std::string far = fs::absolute("far");
  fs::rename("data", far);
  fs::rename("own/model.safetensors", far + "/w.safetensors");
  write_file(far + "/a.sx", R"((require "./b.sx" base) (defvar rate base))");
  write_file(far + "/b.sx", "(defvar base 0.5)");
  edit("data/tiny-train", far + "/*");
  edit("(defrun",
       "(require \"" + far + "/a.sx\" rate) (defrun :weights \"" + far + "/w.safetensors\"");
  const std::vector<double> losses = own_losses();
  ASSERT_EQ(bundle().err, "");
  fs::remove_all(far);
  EXPECT_EQ(bundled_losses(), losses);
}

TEST_F(Bundle, WeightsAndValuesAreCarriedAsTheyAreAndCanBeReplaced) {
  edit("(defrun", "(defvar note \"\") (defvar seed 1) (defrun");
  edit(":seed 1", ":seed seed");
  const std::vector<double> first = own_losses();
  fs::rename("own/model.safetensors", "w.safetensors");
  const std::vector<double> second = own_losses("minimal.sx --weights w.safetensors");
  fs::rename("own/model.safetensors", "later.safetensors");

  ASSERT_EQ(bundle("minimal.sx --set seed=2 --set 'note=it'\\''s $(touch x) `touch x`\n{}'").err,
            "");
  EXPECT_EQ(bundled_losses(), own_losses("minimal.sx --set seed=2"));
  EXPECT_EQ(bundled_losses("--set seed=1"), first);
  EXPECT_FALSE(fs::exists("x"));

  ASSERT_EQ(bundle("minimal.sx --weights w.safetensors").err, "");
  fs::remove("w.safetensors");
  EXPECT_EQ(bundled_losses(), second);
  EXPECT_NE(bundled_losses("--weights later.safetensors"), second);
}

TEST_F(Bundle, LargeDataCanBeLeftOut) {
  const std::vector<double> losses = own_losses();
  const std::string note = "left out: the run will read b/files/data/tiny-train.jsonl.gz";
  EXPECT_THAT(bundle("minimal.sx --data-limit 1M").out, Not(HasSubstr(note)));
  EXPECT_THAT(bundle("minimal.sx --data-limit 100").out, HasSubstr(note));
  expect_refusal(shell("b/run.sh"), "b/files/data/tiny-train.jsonl.gz");

  fs::rename("data/tiny-train.jsonl.gz", "b/files/data/tiny-train.jsonl.gz");
  expect_refusal(bundle(), "no file matches");
  EXPECT_THAT(bundle("minimal.sx --no-data").out, HasSubstr(note));
  EXPECT_EQ(bundled_losses(), losses);
  EXPECT_EQ(bundle("minimal.sx --data-limit 1X").status, 2);
}

TEST_F(Bundle, DamageAndAnOldGlibcStopTheRun) {
  ASSERT_EQ(bundle().status, 0);
  write_file("old/getconf", "#!/bin/sh\necho glibc 2.17\n");
  fs::permissions("old/getconf", fs::perms::owner_all);
  expect_refusal(shell("PATH=old b/run.sh"), "or later, but this machine has glibc 2.17");

  std::string text = read_file("b/files/minimal.sx");
  write_file("b/files/minimal.sx", text.replace(text.find("0.5"), 3, "0.4"));
  fs::remove("b/files/data/tiny-train.jsonl.gz");
  expect_refusal(shell("b/run.sh"),
                 "files/data/tiny-train.jsonl.gz is missing\n  files/minimal.sx has changed");
  const std::string manifest = read_file("b/manifest.json");
  const std::string key = R"("patterns": )";
  for (const std::string& patterns : {std::string(R"([{"folder": "files", "pattern": 1}])"),
                                      std::string(R"([{"folder": "..", "pattern": "*"}])"),
                                      std::string(500'000, '[') + std::string(500'000, ']')}) {
    write_file("b/manifest.json", std::string(manifest).insert(manifest.find(key) + key.size(),
                                                               patterns + R"(, "unread": )"));
    expect_refusal(sexpgpu("verify b"), "manifest.json is missing or damaged");
  }
  fs::resize_file("b/manifest.json", 100);
  expect_refusal(shell("b/run.sh"), "manifest.json is missing or damaged");
  fs::resize_file("b/bin/sexpgpu", 10000);
  expect_refusal(shell("b/run.sh"), "is damaged");
  EXPECT_FALSE(fs::exists("runs"));
}

TEST_F(Bundle, ALeftoverThatAPatternMatchesStopsTheRun) {
  edit("data/tiny-train", "data/../data/*");
  ASSERT_EQ(bundle().status, 0);
  write_file("b/files/data/notes.txt", "mine");
  EXPECT_EQ(bundled_losses(), own_losses());
  fs::copy("data/tiny-train.jsonl.gz", "b/files/data/older.jsonl.gz");
  expect_refusal(shell("b/run.sh"), "files/data/older.jsonl.gz was not bundled");

  edit("data/../data", fs::absolute("data"));
  ASSERT_EQ(bundle().status, 0);
  EXPECT_EQ(sexpgpu("verify b").status, 0);
  fs::copy("data/tiny-train.jsonl.gz", "b/files" + fs::absolute("data/older.jsonl.gz").string());
  expect_refusal(sexpgpu("verify b/"), "data/older.jsonl.gz was not bundled");
}

TEST_F(Bundle, WeightsKeepTheConfigThatTheyAreCheckedAgainst) {
  own_losses();
  write_file("published/config.json", "{}");
  fs::copy("own/model.safetensors", "published");
  ASSERT_EQ(bundle("minimal.sx --weights published/model.safetensors").err, "");
  EXPECT_THAT(names_in("b/weights"), ElementsAre("config.json", "model.safetensors"));
  edit("(defrun", "(defrun :weights \"published/model.safetensors\"");
  ASSERT_EQ(bundle().err, "");
  EXPECT_THAT(names_in("b/files/published"), ElementsAre("config.json", "model.safetensors"));
}

TEST_F(Bundle, WeightsOrADeviceThatTheRunWouldRefuseAreRefused) {
  own_losses();
  expect_refusal(bundle("minimal.sx --weights minimal.sx"), "not a safetensors file");
  expect_refusal(sexpgpu("bundle minimal.sx -o b --device cpu:x"), "unknown device `cpu:x`");
  edit(":layers 2", ":layers 3");
  edit("(defrun", "(defrun :weights \"own/model.safetensors\"");
  expect_refusal(bundle(), "does not match the model");
  EXPECT_FALSE(fs::exists("b"));
  edit("(defrun", "(defrun :partial true");
  EXPECT_EQ(bundle().err, "");
}

TEST_F(Bundle, BundlingAgainKeepsResultsEditsAndAllThatIsNotItsOwn) {
  ASSERT_EQ(bundle().status, 0);
  ASSERT_EQ(shell("cd b && ./run.sh --steps 1").status, 0);
  const Names runs = names_in("b/runs");
  write_file("b/files/notes.txt", "mine");
  write_file("b/files/minimal.sx", "edited");
  use_records(8);

  EXPECT_THAT(bundle().out, HasSubstr("earlier bundle as b/edited/files/minimal.sx"));
  EXPECT_EQ(read_file("b/edited/files/minimal.sx"), "edited");
  EXPECT_THAT(names_in("b/files"), ElementsAre("ids.jsonl", "minimal.sx", "notes.txt"));
  EXPECT_TRUE(fs::exists("b/runs" / fs::path(*runs.begin()) / "model.safetensors"));
  EXPECT_EQ(sexpgpu("verify b").status, 0);

  edit("ids.jsonl\"]", "notes.txt\"] :encoding \"jsonl\"");
  write_file("notes.txt", "other");
  expect_refusal(bundle(), "b/files/notes.txt is in the way");
  expect_refusal(bundle("b/files/minimal.sx"), "into the folder that holds it");
  EXPECT_EQ(sexpgpu("verify b").status, 0);
}

TEST_F(Bundle, OtherFoldersAreLeftAlone) {
  for (const char* folder : {".", "data", "minimal.sx"}) {
    expect_refusal(sexpgpu(std::string("bundle minimal.sx --device interp -o ") + folder),
                   "is neither a bundle nor an empty folder");
  }
  ASSERT_EQ(bundle().status, 0);
  fs::rename("b/files/data", "shared");
  fs::create_directory_symlink("../../shared", "b/files/data");
  expect_refusal(bundle(), "b/files/data is in the way");
  EXPECT_THAT(names_in("shared"), ElementsAre("tiny-train.jsonl.gz"));

  fs::remove_all("b");
  write_file("b/manifest.json", R"({"format": "sexpgpu bundle",
             "files": [{"path": "../minimal.sx", "bytes": 0, "xxh128": ""}]})");
  expect_refusal(bundle(), "is neither a bundle");
  EXPECT_TRUE(fs::exists("minimal.sx"));
}

TEST_F(Bundle, ABinaryBringsItsOwnPluginsOrGetsOurs) {
  fs::create_directories("other/bin");
  fs::copy(build / "bin/sexpgpu", "other/bin/sexpgpu-linux-cuda");
  std::ofstream("other/bin/sexpgpu-linux-cuda", std::ios::app) << "a mark";
  const std::string arguments = "minimal.sx --binary other/bin/sexpgpu-linux-cuda";
  ASSERT_EQ(bundle(arguments).err, "");
  EXPECT_TRUE(read_file("b/bin/sexpgpu").ends_with("a mark"));

  fs::create_directory("other/lib");
  fs::copy("b/lib/sexpgpu", "other/lib/sexpgpu", fs::copy_options::recursive);
  std::ofstream("other/lib/sexpgpu/devices/interp.so", std::ios::app) << "a mark";
  EXPECT_THAT(sexpgpu("bundle -o b " + arguments).out, HasSubstr("for interp,"));
  EXPECT_TRUE(read_file("b/lib/sexpgpu/devices/interp.so").ends_with("a mark"));
  EXPECT_EQ(bundled_losses("--device interp"), own_losses());

  fs::remove_all("b");
  expect_refusal(bundle("minimal.sx --binary missing"), "cannot bundle missing: No such file");
  expect_refusal(bundle("minimal.sx --binary minimal.sx"), "not a dynamic executable");
  expect_refusal(bundle("minimal.sx --binary /bin/false"), "cannot check the experiment");
  EXPECT_FALSE(fs::exists("b"));
}

}  // namespace
}  // namespace sx::test
