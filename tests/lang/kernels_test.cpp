#include <fmt/core.h>
#include <gmock/gmock.h>

#include <random>

#include "tests/lang/evaluate.hpp"

namespace sx::test {
namespace {

using testing::HasSubstr;
using testing::Not;

const std::string operands = R"(
  (require "sexpgpu/nn")
  (defvar x (cast (iota [3 4]) :f32))
  (defvar v (tensor [1.0 -2.0 4.0 8.0]))
  (defun gap (a b) (max (abs (- a b))))
  (defun agree? (f g x)
    "Whether two functions have one value and one gradient."
    (let ((slope (lambda (h) ((grad (lambda (x) (sum (sin (h x))))) x))))
      (< (+ (gap (f x) (g x)) (gap (slope f) (slope g))) 1e-4))))";

const std::string yes = "bool[] 1";

TEST(Tabulate, GivesElementsRowsAndLists) {
  expect_values(
      {{"(tabulate [2 3] (lambda (i j) (+ (* 10 i) j)))", "i32[2 3] 0 1 2 10 11 12"},
       {"(tabulate [2] (lambda (i) 1.5))", "f32[2] 1.5 1.5"},
       {"(tabulate [] (lambda () (at x 1 -1)))", "f32[] 7"},
       {"(tabulate [2] (lambda (i) (* v i)))", "f32[2 4] 0 0 0 0 1 -2 4 8"},
       {"(second (tabulate [2] (lambda (i) [i (at v i)])))", "f32[2] 1 -2"},
       {"(tabulate [3] (lambda (i) (at x i i)))", "f32[3] 0 5 10"},
       {"(tabulate [4] (lambda (i) (at v (mod (+ i 1) 4))))", "f32[4] -2 4 8 1"},
       {"(tabulate [3] (lambda (i) (at x i (at (tensor [3 0 9]) i) :outside -1)))",
        "f32[3] 3 4 -1"},
       {"(tabulate [3] (lambda (i) (at x i (* i i) :outside 0)))", "f32[3] 0 5 0"},
       {"(tabulate [3] (lambda (i) (max-over [2] (lambda (k) (at v (+ i k))))))", "f32[3] 1 4 8"},
       {"(gap x (tabulate (shape x) (lambda (&rest is) (apply at x is))))", "f32[] 0"},
       {"(tabulate [3] (lambda (i) (at v (* i i))))",
        "fault: index is outside an axis of 4 (`at` can read an :outside value there)"}},
      operands);
}

TEST(Tabulate, IsEachFunctionAppliedToEachRow) {
  std::vector<Example> examples;
  for (const char* body :
       {"(softmax row)", "(cumsum (flip (pad (slice row 0 1) 0 2 1) 0) 0)", "(matmul x row)",
        "(matmul row (transpose x))", "(outer row (* 0.1 row))", "(sort (sin row))",
        "(matmul (reshape row [2 1 2]) (* 0.1 (reshape x [2 2 3])))",
        "(scatter-add row (argmax (sin row)) (max row))", "(gather row (tensor [[3 0]]))",
        "(sigmoid (* 0.2 row))", "((grad (lambda (r) (prod (sin r)))) row)",
        "(second (scan (lambda (s e) [(sin (+ s e)) s]) (mean row) v))",
        "(first (scan (lambda (s e) [(* s (cos e)) nil]) v row))"}) {
    examples.push_back({fmt::format("(defun f (row) {})"
                                    "(agree? (lambda (x) (tabulate [3] (lambda (i) (f (at x i)))))"
                                    "        (lambda (x) (stack (map f (unstack x)))) x)",
                                    body),
                        yes});
  }
  expect_values(examples, operands);
}

TEST(Tabulate, AffineIndicesBecomeViewsOfTheSameElements) {
  std::mt19937 random(1);
  const auto between = [&](int least, int most) {
    return std::uniform_int_distribution(least, most)(random);
  };
  const auto index = [&] {
    return fmt::format("(+ {} (* {} i) (* {} j) (* k {}))", between(-2, 4), between(-2, 3),
                       between(-1, 2), between(0, 1));
  };
  for (int round = 0; round < 40; ++round) {
    const std::string sizes =
        fmt::format("[{} {} {}]", between(1, 4), between(1, 3), between(1, 3));
    const std::string row = index(), column = index();
    // `maximum` hides from the compiler that an index is affine.
    const std::string program = operands + fmt::format(R"(
      (defun reader (hide)
        (lambda (x) (tabulate {} (lambda (i j k) (at x (hide {}) (hide {}) :outside 0)))))
      (defvar views (reader identity))
      (defvar table (+ 1 (cast (iota [7 5]) :f32))) )",
                                                       sizes, row, column);
    SCOPED_TRACE(program);
    EXPECT_EQ(evaluate(program + "(agree? views (reader (lambda (n) (maximum n -99))) table)"),
              yes);
  }
  EXPECT_THAT(
      evaluate(operands + R"(
    (graph (tabulate [2 2] (lambda (i j)
      (+ (at x j i) (at x i i) (at x (- i 1) (* 2 j) :outside 0)
         (sum-over [2 3] (lambda (k l) (at x (+ i k) (- 3 j l)))))))))"),
      testing::AllOf(HasSubstr("slice"), Not(HasSubstr("gather")), Not(HasSubstr("check"))));
}

TEST(Tabulate, RowsTimesRowsAreOneProduct) {
  EXPECT_THAT(
      evaluate(operands + "(graph (tabulate [3 3] (lambda (i j) (dot (at x i) (at x j)))))"),
      testing::ContainsRegex("matmul %[0-9]+ %[0-9]+ : f32\\[3 3\\]"));
}

TEST(Tabulate, SumsOfProductsAreMatrixProducts) {
  const std::string arrays = operands + R"(
    (defvar a (sin (iota [2 8 9])))
    (defun b (a) (cos (reshape (tile a 5) [9 10 8]))) )";
  for (const auto& [sizes, term, equation] : std::vector<std::array<std::string, 3>>{
           {"[2 8 10]", "(at a n i k) (at (b a) k j 0)",
            "\"nik,kj->nij\" a (at (move-axis (b a) 2 0) 0)"},
           {"[2 8 8]", "(at a n j k) (at a n i k)", "\"njk,nik->nij\" a a"},
           {"[8 10 8]", "(at (b a) k i n) (at a 1 j k)", "\"kin,jk->nij\" (b a) (at a 1)"}}) {
    const std::string program = arrays + fmt::format(R"(
      (defun by-elements (a) (tabulate {} (lambda (n i j) (sum-over [9] (lambda (k) (* {}))))))
      (defun whole (a) (einsum {})) )",
                                                     sizes, term, equation);
    EXPECT_EQ(evaluate(program + "(agree? by-elements whole a)"), yes) << term;
    EXPECT_THAT(evaluate(program + "(graph (by-elements a))"), HasSubstr("matmul")) << term;
  }
}

TEST(Tabulate, DrawsWhatTheWholeTensorWould) {
  EXPECT_EQ(evaluate("(tabulate [2 3] (lambda (i j) (uniform [2])))"),
            evaluate("(uniform [2 3 2])"));
}

TEST(Scan, CarriesAStateAndStacksOutputs) {
  const std::string add = "(defun add (s e) [(+ s e) s])";
  expect_values(
      {{"(first (scan add 0.0 v))", "f32[] 11"},
       {"(second (scan add 0.0 v))", "f32[4] 0 1 -1 3"},
       {"(second (scan add 0.0 v :reverse true))", "f32[4] 10 12 8 0"},
       {"(gap (second (scan add (zeros [3]) x :axis -1)) (- (cumsum x 1) x))", "f32[] 0"},
       {"(first (scan add 1.0 (slice v 0 0 1)))", "f32[] 2"},
       {"(second (scan (lambda ([a b] _) [[b (+ a b)] a]) [0 1] (arange 6)))",
        "i32[6] 0 1 1 2 3 5"},
       {"(second (scan (lambda (s [a b]) [s (* a b)]) nil [v (arange 4)]))", "f32[4] 0 -2 8 24"},
       {"(first (scan (lambda (s e) [(first (scan add s e)) nil]) 0.0 x))", "f32[] 66"},
       {"(apply /= (unstack (second (scan (lambda (s _) [s (uniform [])]) nil (arange 2)))))",
        yes}},
      operands + add);
}

TEST(Scan, HasTheGradientsOfTheUnrolledLoop) {
  const std::string both = R"(
    (defun step (w) (lambda (h e) (let ((h (tanh (+ (matmul w h) (* 0.1 e))))) [h (square h)])))
    (defun weights (x) (sin (matmul (transpose x) x)))
    (defun looped (x) (second (scan (step (weights x)) (at x 0) x)))
    (defun unrolled (x)
      (stack (second (fold (lambda ([h outputs] e)
                             (let (([h y] ((step (weights x)) h e))) [h (append outputs [y])]))
                           [(at x 0) nil] (unstack x)))))
    (defun slope (f) (grad (lambda (x) (sum (f x))))))";
  expect_values({{"(agree? looped unrolled (* 0.1 x))", yes},
                 {"(agree? (slope looped) (slope unrolled) (* 0.1 x))", yes}},
                operands + both);
}

TEST(Scan, MultipliesOnlyThreeTimesToTrain) {
  const std::string text = evaluate(operands + R"(
    (graph ((value-and-grad (lambda (w) (sum (first (scan (lambda (h e) [(tanh (matmul w (+ h e))) nil])
                                                          v x)))))
            (cast (iota [4 4]) :f32))))");
  int products = 0;
  for (size_t at = 0; (at = text.find("= matmul", at + 1)) != std::string::npos;) ++products;
  EXPECT_EQ(products, 3) << text;
}

TEST(Dimensions, BindAtEachCall) {
  expect_values(
      {{"(defun f (x) (with-dims ((x [rows columns])) [columns rows])) [(f x) (f (eye 2))]",
        "[[4 3] [2 2]]"},
       {"(with-dims ((x [_ d]) (v [d])) d)", "4"},
       {"(with-dims ((x [lead... 4]) (v [none... d]) (x [... d])) [lead... none... d])",
        "[[3] nil 4]"},
       {"(let ((n 3)) (with-dims ((x [n (+ n 1)]) (v [(+ n 1)])) n))", "3"},
       {"(defvar n 7) (with-dims (((transpose x) [n m])) [n m])", "[4 3]"}},
      operands);
}

TEST(Gradients, InSeveralArgumentsAndInLists) {
  expect_values(
      {{"(first ((value-and-grad (lambda (a b) (* a b b)) 1) 2 3))", "f32[] 18"},
       {"(second ((value-and-grad (lambda (a b) (* a b b)) 1) 2 3))", "f32[] 12"},
       {"(stack ((grad (lambda (a b) (* a b b)) [1 0]) 2 3))", "f32[2] 12 9"},
       {"(get ((grad (lambda (p) (dot (get p :w) v))) [:w v :b x]) :w)", "f32[4] 1 -2 4 8"},
       {"((grad sum) [1 2])", "f32[2] 1 1"}},
      operands);
}

TEST(Arguments, AnOptionalAxisMayBeNamed) {
  expect_values({{"(shape (concat [x x] :axis 1))", "[3 8]"},
                 {"(defun f (&optional a b) [a b]) [(f :b 1) (f :c 1)]", "[[nil 1] [:c 1]]"}},
                operands);
}

TEST(Random, DrawsHaveTheirDistribution) {
  expect_values(
      {{"(let ((n (random-integers [1000] -2 3))) (stack [(min n) (max n)]))", "i32[2] -2 2"},
       {"(round (* 10 (mean (bernoulli [4000] 0.3))))", "f32[] 3"},
       {"(round (* 10 (mean (one-hot (categorical (broadcast-to (log (tensor [0.2 0 0.8])) "
        "[4000 3])) 3) 0)))",
        "f32[3] 2 0 8"}});
}

}  // namespace
}  // namespace sx::test
