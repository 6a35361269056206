#include <gmock/gmock.h>

#include "core/host/plugins.hpp"
#include "core/lang/interpreter.hpp"
#include "tests/lang/evaluate.hpp"
#include "tests/lang/snapshots.hpp"

namespace sx::test {
namespace {

using testing::HasSubstr;

TEST(Reader, Atoms) {
  expect_values({{"[1 -2 +3 1e-3 .5 -.5 2. 1E2]", "[1 -2 3 0.001 0.5 -0.5 2.0 100.0]"},
                 {"[true false nil () :key]", "[true false nil nil :key]"},
                 {"'(inf nan - 1+ a.b)", "(inf nan - 1+ a.b)"},
                 {R"("a\"b\\c;d")", R"("a\"b\\c;d")"},
                 {"", "nil"}});
}

TEST(Reader, TextFromAnyEditor) {
  expect_values({{"\xef\xbb\xbf(+ 1\r\n\t2) ; no final newline", "3"},
                 {"(defvar β₁ 0.9) β₁", "0.9"},
                 {"; “quotes” in a comment\n\"and “in” a string\"", "\"and “in” a string\""}});
}

TEST(Language, Numbers) {
  expect_values(
      {{"[(+) (*) (- 3) (- 10 1 2) (* 2 1.5)]", "[0 1 -3 7 3.0]"},
       {"[(/ 6 3) (/ 7 2) (/ 4) (/ 6.0 3)]", "[2 3.5 0.25 2.0]"},
       {"[(floor-divide -7 2) (mod -7 2) (mod 7.5 2)]", "[-4 1 1.5]"},
       {"[(floor -1.5) (ceiling 1.2) (abs -2) (pow 2 10) (pow 2 0) (pow 4 0.5)]",
        "[-2 2 2 1024 1 2.0]"},
       {"[(max 1 3 2) (min 1 3 2) (clip 5 0 1)]", "[3 1 1]"},
       {"[(< 1 2 3) (< 1 3 2) (= 1 1.0) (/= 1 2) (= :a :a)]", "[true false true true true]"}});
}

TEST(Language, Control) {
  expect_values({{"[(if nil 1 2) (if 0 1 2) (if false 1)]", "[2 1 nil]"},
                 {"(cond (false 1) ((= 1 1) 2 3) (true 4))", "3"},
                 {"[(and) (or) (and 1 2) (or nil 3) (and nil (error)) (or 1 (error))]",
                  "[true false 2 3 nil 1]"},
                 {"[(when true 1 2) (unless true 1)]", "[2 nil]"}});
}

TEST(Language, Scope) {
  expect_values(
      {{"(let ((x 1)) (let ((x 2) (y x)) [x y]))", "[2 1]"},
       {"(let ((x 1)) (let* ((x 2) (y x)) [x y]))", "[2 2]"},
       {"(let (([a [b c]] [1 [2 3]])) [c b a])", "[3 2 1]"},
       {"(defun adder (n) (lambda (x) (+ x n))) (let ((n 5)) ((adder 1) 2))", "3"},
       {"(defun factorial (n) (if (= n 0) 1 (* n (factorial (- n 1))))) (factorial 10)", "3628800"},
       {"(defun length (x) :mine) [(length 1) (reverse [1 2])]", "[:mine [2 1]]"}});
}

TEST(Language, Parameters) {
  expect_values({{"(f 1)", "[1 2 3 nil]"},
                 {"(f 1 5 :other 7)", "[1 5 3 7]"},
                 {"(f 1 :c 4 :b 9)", "[1 9 4 nil]"},
                 {"((lambda (a &rest more) more) 1 2 3)", "[2 3]"},
                 {"(docstring f)", "\"Lists them.\""}},
                R"((defun f (a &optional (b (+ a 1)) &key (c 3) ((:other d) nil))
                     "Lists them." [a b c d]))");
}

TEST(Language, Lists) {
  expect_values(
      {{"[(first x) (last x) (rest x) (butlast x) (nth -2 x)]", "[1 3 [2 3] [1 2] 2]"},
       {"[(range 3) (range 1 6 2) (range 3 0 -1) (range 0)]", "[[0 1 2] [1 3 5] [3 2 1] nil]"},
       {"[(map + x x) (filter (lambda (n) (> n 1)) x) (cons 0 x)]", "[[2 4 6] [2 3] [0 1 2 3]]"},
       {"[(reduce - x) (reduce + nil :initial-value 7) (apply + 4 x)]", "[-4 7 10]"},
       {"[(get [:a 1 :b 2] :b) (get [:a 1] :c 0) (member? 2 x)]", "[2 0 true]"},
       {"[(equal x [1 2.0 3]) (equal x [1 2])]", "[true false]"},
       {R"((string "x is " x))", R"("x is [1 2 3]")"}},
      "(defvar x [1 2 3])");
}

TEST(Language, Macros) {
  expect_values(
      {{"(let ((x 1) (xs [2 3])) `(a ,x ,@xs [b ,x]))", "(a 1 2 3 [b 1])"},
       {"(defmacro twice (form) (let ((v (gensym))) `(let ((,v ,form)) [,v ,v]))) (twice (+ 1 2))",
        "[3 3]"},
       {"(defmacro constant (name n) `(defmacro ,name () `(+ 0 ,',n))) (constant five 5) (five)",
        "5"}});
}

class Files : public InScratchFolder {};

TEST_F(Files, AreRequiredRelativeToEachOtherAndOnce) {
  write_file("lib/a.sx", R"((require "./b.sx" token) (provide token twice)
                            (defun double (x) (* 2 x))
                            (defmacro twice (x) `(double ,x)))");
  write_file("lib/b.sx", "(defvar token (gensym))");
  expect_values({{R"((require "./lib/a.sx" twice) (defvar double 0) (twice 4))", "8"},
                 {R"((require "./lib/a.sx") (defvar same token)
                     (require "./lib/../lib/b.sx" token) (equal same token))",
                  "true"}});
}

TEST_F(Files, ErrorsMatchTheirSnapshots) {
  write_file("cycle.sx", R"((require "./cycle.sx"))");
  write_file("blocks.sx", "(provide block other) (defun block (x) (+ x nil)) (defvar other 1)");
  expect_snapshots("tests/lang/errors.txt", evaluate);
}

TEST(Errors, PointAtCharactersNotBytes) {
  try {
    evaluate("\xef\xbb\xbf; first\r\n\t(+ 'β ββ)\r\n");
    FAIL();
  } catch (const Error& error) {
    EXPECT_EQ(lang::render(error, false),
              "test.sx:2:8: error: unknown name `ββ`\n"
              "    2 | \t(+ 'β ββ)\n"
              "      | \t      ^~\n");
    EXPECT_THAT(lang::render(error, true), HasSubstr("\x1b[1;31merror:\x1b[0m"));
  }
  EXPECT_EQ(lang::render(Error("no place"), false), "error: no place\n");
}

TEST(Errors, StopWhatIsNotAProgram) {
  EXPECT_THAT(failure_of([] { evaluate(std::string(100'000, '(')); }), HasSubstr("nested"));
  EXPECT_THAT(failure_of([] { evaluate("\x1f\x8b\x08"); }), HasSubstr("not text"));
}

TEST(Documentation, CoversEveryPublicFunction) {
  host::Plugins plugins({});
  lang::Interpreter interpreter(plugins);
  const lang::Module& prelude = interpreter.modules.prelude();
  for (const lang::Module* module : {&prelude, &interpreter.modules.require("sexpgpu/nn", prelude),
                                     &interpreter.modules.require("sexpgpu/optim", prelude)}) {
    for (const lang::Name name : module->exports()) {
      const lang::Definition& definition = *module->find(name);
      const lang::Function* function = definition.value.function();
      EXPECT_TRUE(name->starts_with('%') ||
                  !(function != nullptr ? function->docstring : definition.docstring).empty())
          << *name;
    }
  }
}

}  // namespace
}  // namespace sx::test
