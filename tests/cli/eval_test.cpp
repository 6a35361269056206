// `eval`, `repl` and `doc`.
#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

class Eval : public InScratchFolder {
 protected:
  static std::string value_of(const std::string& expression, const std::string& more = "") {
    const Ended ended = sexpgpu("eval " + more + " -e '" + expression + "'");
    EXPECT_EQ(ended.status, 0) << ended.err;
    return ended.out;
  }
};

TEST_F(Eval, ComputesTensorsAndTheirGradients) {
  write_file("f.sx", R"(
    (defvar a (tensor [[2.0 3.0] [4.0 5.0]]))
    (defvar b (tensor [[6.0 7.0] [8.0 9.0]]))
    (defvar scale 11.0)
    (defun f (a b) (sum (maximum (* (+ (matmul a b) 10.0) scale) 0.0)))
    (f a b))");
  EXPECT_EQ(sexpgpu("eval f.sx").out, "f32[] 2794\n");
  EXPECT_EQ(sexpgpu("eval f.sx --set scale=1 --device interp").out, "f32[] 254\n");
  EXPECT_EQ(value_of("((grad f) a b)", "f.sx"), "f32[2 2] [[143 187] [143 187]]\n");
  EXPECT_EQ(value_of("((grad f 1) a b)", "f.sx"), "f32[2 2] [[66 66] [88 88]]\n");
}

TEST_F(Eval, ShowsEveryKindOfValue) {
  EXPECT_EQ(value_of(R"([1 2.0 "a" (tensor [0.1 nan (- infinity)]) (< (arange 2) 1)
                         (parameter (ones [1])) (tensor 9007199254740993)])"),
            "[1 2.0 \"a\" f32[3] [0.1 nan -inf] bool[2] [true false] f32[1] [1] "
            "i64[] 9007199254740993]\n");
  EXPECT_EQ(value_of("(iota [1000000000000])"),
            "i64[1000000000000] [0 1 2 ... 999999999997 999999999998 999999999999]\n");
  EXPECT_THAT(value_of("(graph (exp (arange 2)))"), HasSubstr("%2 = exp %1 : f32[2]  ; -e:1:8\n"));
  EXPECT_THAT(value_of("(graph (exp (arange 2)) :dot true)"), StartsWith("digraph {\n"));
  EXPECT_EQ(sexpgpu("eval -e '(tabulate [1] (lambda (i) (print (arange 2) i)))'").err,
            "i32[2] [0 1] i32[]\n");
}

TEST_F(Eval, FailsWithTheRightStatus) {
  const Ended fault = sexpgpu("eval -e '(gather (ones [2]) (tensor 5))'");
  EXPECT_EQ(fault.status, 1);
  EXPECT_EQ(fault.out, "");
  EXPECT_THAT(fault.err, StartsWith("-e:1:1: error: index is outside the 2 rows: 5\n"));
  EXPECT_EQ(sexpgpu("eval").status, 2);
  EXPECT_EQ(sexpgpu("eval -e 1 --set a=1").status, 2);
}

TEST_F(Eval, APromptOutlivesErrorsAndTakesNewDefinitions) {
  write_file("broken.sx", "(oops)");
  write_file("typed", R"(
    (defvar x (arange 2))
    (gather x (tensor 2))
    (require "./broken.sx") ; twice, with the same complaint
    (require "./broken.sx")
    )
    (defvar x (* 2
                 x))
    x
    (+ 1)");
  const Ended ended = sexpgpu("repl <typed");
  EXPECT_EQ(ended.status, 0);
  EXPECT_EQ(ended.out, "x\nx\ni32[2] [0 2]\n");
  EXPECT_THAT(ended.err, StartsWith("[2]:1:5: error: index is outside"));
  EXPECT_THAT(ended.err, testing::ContainsRegex("`oops`.*`oops`.*closes nothing.*never closed"));
}

TEST_F(Eval, DocExplainsNamesModulesAndPlugins) {
  fs::create_directories("plugins/acme");
  write_file("plugins/acme/ops.sx", R"((defun twice (x &key (by 2)) "Doubles." (* x by)))");
  EXPECT_EQ(sexpgpu("doc twice --plugin-path plugins").out,
            "(twice x &key (by 2))\n  Doubles.\n  (require \"acme/ops\" twice)\n");
  EXPECT_THAT(sexpgpu("doc --plugin-path plugins").out, HasSubstr("\nacme/ops\n  twice\n"));
  EXPECT_THAT(sexpgpu("doc matmul").out, StartsWith("(matmul a b)\n  The matrix product"));
  EXPECT_THAT(sexpgpu("doc sexpgpu/nn").out, HasSubstr("\n(linear inputs outputs &key"));
  write_file("run.sx", R"((defvar text "a\"b\\c\n") (defrun :steps 1))");
  EXPECT_EQ(sexpgpu("doc run.sx").out, R"(text is "a\"b\\c\n")" + std::string("\n"));
  const Ended unknown = sexpgpu("doc lineer");
  EXPECT_EQ(unknown.status, 1);
  EXPECT_THAT(unknown.err, EndsWith("did you mean `linear`?\n"));
}

}  // namespace
}  // namespace sx::test
