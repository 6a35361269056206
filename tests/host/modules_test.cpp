// Native functions, native kernels, foreign calls and `sexpgpu plugins`, as users meet them.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::AllOf;
using testing::ContainsRegex;
using testing::HasSubstr;
using testing::Not;

const std::string fixtures = SEXPGPU_BUILD_FOLDER "/tests/host/plugins";

Ended with_fixtures(const std::string& arguments, const std::string& before = "") {
  return sexpgpu(arguments + " --threads 1 --plugin-path '" + fixtures + "'", before);
}

class Evaluating : public Quickstart {
 protected:
  explicit Evaluating(std::string preamble) : preamble_(std::move(preamble)) {}

  std::string value(const std::string& program) {
    const Ended ended = evaluate(program, "");
    EXPECT_EQ(ended.status, 0) << ended.err;
    return ended.out.substr(0, ended.out.size() - 1);
  }

  std::string error(const std::string& program, const std::string& flags = "") {
    const Ended ended = evaluate(program, flags);
    EXPECT_EQ(ended.status, 1) << ended.out;
    return ended.err;
  }

  Ended evaluate(const std::string& program, const std::string& flags) {
    write_file("a.sx", preamble_ + program);
    return with_fixtures("eval a.sx " + flags);
  }

  std::string preamble_;
};

class Native : public Evaluating {
 protected:
  Native() : Evaluating("(require \"faulty\")\n") {}

  static auto blames_the_plugin_for(const std::string& cause) {
    return AllOf(HasSubstr(cause), HasSubstr("the plugin " + fixtures + "/faulty.so"));
  }
};

TEST_F(Native, FunctionsTakeKeywordsAndDefaults) {
  EXPECT_EQ(value("(echo 2 [1 :a])"), R"([4.0 [1 :a] true "f32"])");
  EXPECT_EQ(value("(echo 0.25 nil :word \"hi\" :flag true)"), R"([0.5 nil false "hi"])");
  EXPECT_EQ(value("(docstring echo)"), "Says it back.");
  EXPECT_THAT(error("(echo 1 nil :flog true)"), HasSubstr("did you mean `:flag`"));
}

TEST_F(Native, AFailureNamesTheUsersLineAndThePlugin) {
  EXPECT_THAT(error("(throwing)"), blames_the_plugin_for("a.sx:2:1: error: out of cheese"));
  EXPECT_THAT(error("(unguarded)"), blames_the_plugin_for("let an exception escape: loose"));
  EXPECT_THAT(error("(echo :a nil)"), blames_the_plugin_for("must be a number, not :a"));
  EXPECT_THAT(error("(misusing (ones [2 3]))"), blames_the_plugin_for("f32[5 5]"));
  EXPECT_THAT(error("(hoarding 1) (hoarding 2)"), blames_the_plugin_for("from another call"));
  EXPECT_THAT(error("(miscounted 1 2)"), blames_the_plugin_for("differ in their parameters"));
  EXPECT_THAT(error("(scale (ones [2]) 0)"), blames_the_plugin_for("cannot scale by 0"));
  EXPECT_THAT(with_fixtures("eval a.sx", "FAULTY_ENTRY=1").err,
              blames_the_plugin_for("escape: no licence"));
}

TEST_F(Native, AWrongShapeNamesThePlugin) {
  EXPECT_THAT(error("(wrong-shape (ones [3]))"),
              blames_the_plugin_for("must be f32[3], not f32[2]"));
  edit("(sgd :lr 0.5)", "(progn (require \"faulty\") (shrinking))");
  EXPECT_THAT(sexpgpu("check minimal.sx --plugin-path " + fixtures).err,
              blames_the_plugin_for("f32[]"));
}

TEST_F(Native, KernelsRunUnderEveryTransform) {
  EXPECT_EQ(value("(right (transpose (tensor [[1.0 2] [3 4]])))"), "f32[2 2] [[2 6] [4 8]]");
  EXPECT_EQ(value("((grad (lambda (x) (sum (square (right x))))) (tensor [1.0 2]))"),
            "f32[2] [8 16]");
  EXPECT_EQ(
      value("(let ((x (tensor [[1.0 2] [3 4]]))) (tabulate [2] (lambda (i) (right (at x i)))))"),
      "f32[2 2] [[2 4] [6 8]]");
  EXPECT_EQ(value("(first (scan (lambda (x _) [(right x) nil]) (ones [1]) (arange 5)))"),
            "f32[1] [32]");
}

TEST_F(Native, KernelsKeepTheirTypesInBf16) {
  edit("(cross-entropy prediction targets)", "(cross-entropy (right prediction) targets)");
  edit(":f32 :seed", ":bf16 :seed");
  write_file("minimal.sx", preamble_ + read_file("minimal.sx"));
  const Ended ended = with_fixtures("run minimal.sx --out none --steps 1");
  EXPECT_EQ(ended.status, 0) << ended.err;
}

TEST_F(Native, AKernelIsShownAtTheLineThatCallsIt) {
  edit("(cross-entropy prediction targets)", "(cross-entropy (right prediction) targets)");
  write_file("minimal.sx", preamble_ + read_file("minimal.sx"));
  EXPECT_THAT(with_fixtures("explain minimal.sx --kernels").out,
              AllOf(ContainsRegex("by scales[^\n]*\n +minimal.sx:17\n"), Not(HasSubstr(".so:"))));
}

TEST_F(Native, WhatNoKernelCanRunIsAnError) {
  EXPECT_THAT(
      error("(right (ones [2]))", "--device interp"),
      HasSubstr("faulty:scale cannot run on interp: its kernel, from scales, is for cpu only"));
  EXPECT_THAT(error("(scale (iota [2]) 2)"), HasSubstr("scales has no kernel for scale i32[2]"));
  EXPECT_THAT(error("(absent (ones [2]))"), HasSubstr("no plugin offers the kernel faulty:absent"));
  EXPECT_THAT(error("((grad (lambda (x) (scale x 2))) 1.0)"),
              HasSubstr("faulty:scale has no gradient"));
  EXPECT_THAT(error("(call-kernel \"scale\" (ones [1]) (ones [9]) 2)"),
              HasSubstr("belongs in the module"));
}

TEST_F(Native, ThePromptFindsKernelsThatComeLater) {
  write_file("input", "(ones [1])\n(require \"faulty\")\n(right (ones [1]))\n");
  EXPECT_THAT(with_fixtures("repl <input").out, HasSubstr("f32[1] [2]"));
}

TEST_F(Native, ANanIsTracedThroughAKernel) {
  edit("(cross-entropy prediction targets)",
       "(cross-entropy (* prediction (sqrt (scale (ones [1]) -1))) targets)");
  write_file("minimal.sx", preamble_ + read_file("minimal.sx"));
  EXPECT_THAT(with_fixtures("run minimal.sx --out none").err,
              AllOf(HasSubstr("the first value that is not finite comes from minimal.sx"),
                    Not(HasSubstr("warning"))));
}

TEST_F(Native, AKernelNeedsNoSummary) { EXPECT_EQ(value("(stray 0 0)"), "f32[3] [0 0 0]"); }

TEST_F(Native, TestFindsAWriteOutsideAResultOrTheWorkspace) {
  write_file("a.sx", preamble_ + R"((defun test-a () (stray 0 -1))
(defun test-b () (stray 0 3))
(defun test-c () (stray 1 3))
(defun test-d () [(stray 0 2) (stray 1 2)]))");
  const Ended ended = with_fixtures("plugins test a.sx");
  EXPECT_EQ(ended.status, 1);
  for (const char* line :
       {"FAIL  test-a\n[^\n]*by strays wrote before the start of result 1",
        "FAIL  test-b\n[^\n]*wrote past the end of result 1",
        "FAIL  test-c\n[^\n]*wrote past the end of its workspace", "ok    test-d"}) {
    EXPECT_THAT(ended.out, ContainsRegex(line));
  }
}

class Foreign : public Evaluating {
 protected:
  Foreign()
      : Evaluating(R"((require "sexpgpu/foreign" defforeign)
(defforeign softplus (x &key (beta 1))
  :library "functions" :symbol "softplus"
  :arguments [[:in :f32 x] [:out :f32 (shape x)] [:long (size x)] [:float beta]]
  :gradient (lambda (y dy) (* dy (sigmoid (* beta x)))))
(defforeign add-scaled (scale x y)
  :library "functions" :symbol "add_scaled"
  :arguments [[:int (size x)] [:double scale] [:in :f32 x] [:in-out :f32 y]])
(defforeign tally (ids)
  :library "functions" :symbol "tally" :returns :status
  :arguments [[:in :i32 ids] [:int (size ids)] [:out :i32 [4]] [:out :i64 []]])
)") {}

  std::string error_calling(const std::string& library, const std::string& symbol,
                            const std::string& arguments = "[[:out :f32 [1]]]") {
    return error("(defforeign f () :library \"" + library + "\" :symbol \"" + symbol +
                 "\" :arguments " + arguments + ") (f)");
  }
};

TEST_F(Foreign, PassesTensorsSizesAndScalars) {
  EXPECT_EQ(value("(softplus (tensor [20.0 -200]) :beta 2)"), "f32[2] [20 0]");
  EXPECT_EQ(value("(let ((y (tensor [1.0 2]))) [(add-scaled 0.5 (tensor [2.0 8]) y) y])"),
            "[f32[2] [2 6] f32[2] [1 2]]");
  EXPECT_EQ(value("(add-scaled (* 3 (current-step)) (ones [1]) (ones [1]))"), "f32[1] [4]");
  EXPECT_EQ(value("(tally (tensor [3 1 3] :dtype :i32))"), "[i32[4] [0 1 0 2] i64[] 7]");
  EXPECT_THAT(error("(tally (tensor [9] :dtype :i32))"),
              ContainsRegex("tally in .*functions.so returned 22"));
}

TEST_F(Foreign, ADoubleHoldsAnIntegerThatAFloatWouldRound) {
  EXPECT_EQ(value(R"((defforeign truncated (x)
  :library "functions" :symbol "truncated" :arguments [[:double x] [:out :i64 []]])
(truncated (+ 16777216 (current-step))))"),
            "i64[] 16777217");
}

TEST_F(Foreign, TestFindsAWritePastAResult) {
  write_file("a.sx", preamble_ + R"((defforeign test-short ()
  :library "functions" :symbol "softplus"
  :arguments [[:in :f32 (ones [4])] [:out :f32 [3]] [:long 4] [:float 1]]))");
  EXPECT_THAT(
      with_fixtures("plugins test a.sx").out,
      ContainsRegex("FAIL  test-short\n[^\n]*softplus in [^\n]* wrote past the end of result 1"));
}

TEST_F(Foreign, ALinkedLibraryFindsItsOwnDependenciesAlsoInABundle) {
  fs::create_directories("mine/foreign");
  fs::create_directories("opt/lib");
  fs::copy(fixtures + "/../vendor/vendor.so", "opt/lib");
  fs::copy(fixtures + "/../libfixture-dependency.so", "opt");
  fs::create_symlink("../../opt/lib/vendor.so", "mine/foreign/vendor.so");
  edit("(cross-entropy prediction targets)", "(cross-entropy (f prediction) targets)");
  write_file("minimal.sx", preamble_ + R"((defforeign f (x)
  :library "vendor" :symbol "vendor_softplus"
  :arguments [[:in :f32 x] [:out :f32 (shape x)] [:long (size x)]]
  :gradient (lambda (y dy) (* dy (sigmoid x))))
)" + read_file("minimal.sx"));
  const Ended ended = sexpgpu("bundle minimal.sx -o bundle --device cpu --plugin-path mine");
  ASSERT_EQ(ended.status, 0) << ended.err;
  fs::remove_all("opt");
  EXPECT_EQ(std::system("bundle/run.sh --steps 1 --threads 1 >log 2>&1"), 0) << read_file("log");
}

TEST_F(Foreign, AGradientIsTestedAndTrains) {
  write_file("a.sx", preamble_);
  EXPECT_THAT(with_fixtures("plugins test a.sx").out,
              HasSubstr("ok    the gradient of softplus\n2 passed"));
  edit("(cross-entropy prediction targets)", "(cross-entropy (softplus prediction) targets)");
  write_file("minimal.sx", preamble_ + read_file("minimal.sx"));
  EXPECT_EQ(with_fixtures("run minimal.sx --out run").status, 0);
  EXPECT_LT(metric("run/metrics.jsonl", "train/loss").at(19), 1.5);
}

TEST_F(Foreign, AnotherScalarMakesAnotherRun) {
  edit("(cross-entropy prediction targets)",
       "(cross-entropy (* prediction (add-scaled by (ones [1]) (ones [1]))) targets)");
  write_file("minimal.sx", preamble_ + "(defvar by 1.0)" + read_file("minimal.sx"));
  const std::string run = "run minimal.sx --out run --steps 1";
  ASSERT_EQ(with_fixtures(run).status, 0);
  EXPECT_THAT(with_fixtures(run).err, HasSubstr("already holds this run"));
  EXPECT_THAT(with_fixtures(run + " --set by=2.0").err, HasSubstr("holds another run"));
}

TEST_F(Foreign, ReachesOnlyWhatLiesInAForeignFolder) {
  fs::create_directory("foreign");
  for (const char* place : {"beside.so", "foreign/beside.so"})
    fs::copy(fixtures + "/foreign/functions.so", place);
  EXPECT_THAT(error_calling("beside", "softplus"),
              HasSubstr("there is no foreign library `beside`"));
  EXPECT_THAT(error_calling("libc.so.6", "getpid"), HasSubstr("there is no foreign library"));
  EXPECT_THAT(error_calling("../good", "sexpgpu_plugin"), HasSubstr("must be a path inside"));
  EXPECT_THAT(error_calling(fs::absolute("beside"), "softplus"),
              HasSubstr("must be a path inside"));
  EXPECT_THAT(error_calling("functions", "getpid"), HasSubstr("does not define `getpid`"));
  EXPECT_THAT(error_calling("functions", "expf"), HasSubstr("does not define `expf`"));
  EXPECT_THAT(error_calling("functions", "table"), HasSubstr("is data, not a function"));
}

TEST_F(Foreign, AMistakenDeclarationSaysWhichArgument) {
  EXPECT_THAT(error("(softplus (iota [2]))"),
              HasSubstr("argument 1 of softplus must be a tensor of :f32, not i32[2]"));
  EXPECT_THAT(error("(softplus (ones [2]) :beta (ones [2]))"),
              HasSubstr("argument 4 of softplus must be a scalar"));
  EXPECT_THAT(error_calling("functions", "tally", "[[:out :f32 [1]] [:short 1]]"),
              HasSubstr("argument 2 of tally must be [:in"));
  EXPECT_THAT(error_calling("functions", "tally", "[[:int 3e9]]"),
              HasSubstr("does not fit an int"));
  EXPECT_THAT(error_calling("functions", "tally", "[[:int 3]]"), HasSubstr("has no result"));
}

using PluginsCommand = Quickstart;

TEST_F(PluginsCommand, ListsEachPluginHoweverBrokenTheOthers) {
  write_file("mine/cut.so", read_file(fixtures + "/faulty.so").substr(0, 5000));
  write_file("mine/good.sx", "");
  const Ended ended = with_fixtures("plugins list --plugin-path mine");
  EXPECT_EQ(ended.status, 0);
  for (const char* line :
       {"cut.so +error: cannot load the plugin /[^ ]*/mine/cut.so: it crashed",
        "good.sx +source +module good\n", "good.so +hidden by /[^ ]*/mine/good.sx\n",
        "crashing.so +error: [^\n]*: it crashed", "exiting.so +error: [^\n]*it ended the process",
        "newer.so +error: [^\n]*: it needs ABI 1.1", "foreign/functions.so +a library for",
        "faulty.so +ABI 1.0  module faulty with 6 native functions; kernel pack scales",
        "devices/cpu.so +ABI 1.0  device cpu\n"}) {
    EXPECT_THAT(ended.out, ContainsRegex(line));
  }
}

TEST_F(PluginsCommand, ListsABrokenLinkAsSuchAndNoFolder) {
  fs::create_directories("mine/folder.so");
  fs::create_symlink("gone.so", "mine/good.so");
  EXPECT_THAT(with_fixtures("plugins list --plugin-path mine").out,
              AllOf(ContainsRegex("good.so +error: it links to gone.so, where there is no file\n"),
                    ContainsRegex("good.so +ABI 1.0  module good\n"), Not(HasSubstr("folder.so"))));
}

TEST_F(PluginsCommand, ALinkedPluginFindsItsOwnDependencies) {
  fs::create_directory("mine");
  fs::create_symlink(fixtures + "/../vendor/linked.so", "mine/linked.so");
  EXPECT_EQ(sexpgpu("doc linked --plugin-path mine").out, "answer is 42\n");
}

TEST_F(PluginsCommand, AHintLoadsNoLibraryThatWasNotAskedFor) {
  write_file("mine/needy.sx", "(require \"crashing\") (provide wanted) (defvar wanted 1)");
  const auto complaint = [](const std::string& name) {
    write_file("a.sx", name);
    return sexpgpu("check a.sx --plugin-path mine --plugin-path " + fixtures).err;
  };
  EXPECT_THAT(complaint("nonsense"), HasSubstr("unknown name `nonsense`"));
  EXPECT_THAT(complaint("wanted"), HasSubstr("`wanted` is in \"needy\""));
  EXPECT_THAT(complaint("gpt"), HasSubstr("`gpt` is in \"sexpgpu/nn\""));
}

TEST_F(PluginsCommand, DocLoadsNoLibraryThatWasNotAskedFor) {
  const auto doc = [](const std::string& words) {
    return sexpgpu("doc " + words + " --plugin-path " + fixtures);
  };
  EXPECT_THAT(doc("").out, HasSubstr("\ncrashing\n  (not loaded; see sexpgpu doc crashing)\n"));
  write_file("mine/needy.sx", "(require \"crashing\")");
  EXPECT_THAT(doc("linear --plugin-path mine").out, HasSubstr("(linear inputs outputs"));
  EXPECT_THAT(doc("answer").err, HasSubstr("nothing is called `answer`"));
  EXPECT_EQ(doc("good").out, "answer is 42\n");
  EXPECT_THAT(doc("answer --plugin good").out, HasSubstr("(require \"good\" answer)"));
}

TEST_F(PluginsCommand, ABrokenDefaultPackCanBeTurnedOff) {
  write_file("mine/packs/cpu/broken.so", "not a library");
  write_file("a.sx", "(ones [1])");
  const std::string command = "eval a.sx --plugin-path mine";
  EXPECT_THAT(sexpgpu(command).err,
              AllOf(HasSubstr("broken.so: file too short"), HasSubstr("SEXPGPU_PACKS_OFF=broken")));
  EXPECT_EQ(sexpgpu(command, "SEXPGPU_PACKS_OFF=other:broken").out, "f32[1] [1]\n");
}

TEST_F(PluginsCommand, APluginThatEndsTheProcessIsAFailure) {
  for (const std::string name : {"crashing", "exiting"}) {
    const Ended ended = with_fixtures("run minimal.sx --plugin " + name);
    EXPECT_EQ(ended.status, 1);
    EXPECT_THAT(ended.err,
                HasSubstr("cannot load the plugin " + fixtures + "/" + name + ".so: it "));
  }
}

TEST_F(PluginsCommand, TestFindsAWrongGradient) {
  const Ended ended = with_fixtures("plugins test faulty");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(
      ended.out,
      AllOf(HasSubstr("ok    the gradient of right\n"),
            ContainsRegex("FAIL  the gradient of wrong-gradient\n[^\n]*does not match finite"),
            HasSubstr("FAIL  the gradient of wrong-shape\n")));
}

TEST_F(PluginsCommand, TestFindsAWrongKernel) {
  const Ended ended =
      with_fixtures("plugins test faulty --only 'batched matmuls'", "FAULTY_PRODUCTS=1");
  EXPECT_EQ(ended.status, 1);
  EXPECT_THAT(ended.out, ContainsRegex("FAIL  batched matmuls\n[^\n]*wrong in f32"));
}

TEST_F(PluginsCommand, OurOwnPass) {
  for (const std::string name : {"sexpgpu/nn", "cpu --only 'nested loops'"}) {
    const Ended ended = with_fixtures("plugins test " + name);
    EXPECT_EQ(ended.status, 0) << ended.out << ended.err;
  }
  EXPECT_THAT(with_fixtures("plugins test cpu --only nonsense").err, HasSubstr("no check has"));
  EXPECT_EQ(with_fixtures("plugins test").status, 2);
}

// The loader lists every file that it tries, found or not.
TEST_F(PluginsCommand, NoLibraryIsSoughtBesideTheExperiment) {
  fs::create_directories("elsewhere");
  const std::string here = fs::current_path();
  for (const std::string command :
       {"check ../minimal.sx", "run ../minimal.sx --steps 1 --out none"}) {
    fs::current_path(here + "/elsewhere");
    const Ended ended =
        sexpgpu(command, "LD_DEBUG=libs,files LD_LIBRARY_PATH= SEXPGPU_PLUGIN_PATH=:");
    EXPECT_EQ(ended.status, 0);
    EXPECT_THAT(ended.err,
                AllOf(HasSubstr("/sexpgpu/nn.so"), HasSubstr("trying file=/"),
                      Not(ContainsRegex("trying file=[^/]")), Not(HasSubstr("=" + here))));
  }
}

}  // namespace
}  // namespace sx::test
