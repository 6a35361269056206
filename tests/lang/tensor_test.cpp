#include <gtest/gtest.h>

#include "tests/lang/evaluate.hpp"

namespace sx::test {
namespace {

const std::string tensors = R"(
  (defvar a (tensor [[2.0 3.0] [4.0 5.0]]))
  (defvar b (tensor [[6.0 7.0] [8.0 9.0]]))
  (defvar x (iota [2 3]))
  (defvar bytes (tensor [0 255] :dtype :u8)))";

TEST(Tensors, NumbersAreWeak) {
  expect_values({{"(+ x 1)", "i32[2 3] 1 2 3 4 5 6"},
                 {"(* (arange 2) 0.5)", "f32[2] 0 0.5"},
                 {"(/ (arange 2) 2)", "f32[2] 0 0.5"},
                 {"(dtype (* (cast a :bf16) 0.5))", ":bf16"},
                 {"(dtype (+ (cast a :bf16) a))", ":f32"},
                 {"(- bytes 0)", "u8[2] 0 255"},
                 {"(+ bytes 256)", "i32[2] 256 511"},
                 {"(= bytes -1)", "bool[2] 0 0"},
                 {"(+ (> a 2) (> a 3))", "i32[2 2] 0 1 2 2"}},
                tensors);
}

TEST(Tensors, Pointwise) {
  expect_values({{"(+ (iota [2 1]) (arange 3))", "i32[2 3] 0 1 2 1 2 3"},
                 {"(where (< 2 a 5) a 0)", "f32[2 2] 0 3 4 0"},
                 {"(mod (- a) 3)", "f32[2 2] 1 0 2 1"},
                 {"(floor-divide (tensor 3e38) infinity)", "f32[] 0"},
                 {"(floor-divide (tensor -157 :dtype :bf16) 0.41)", "bf16[] -384"},
                 {"(floor-divide (- x) 2)", "i32[2 3] 0 -1 -1 -2 -2 -3"},
                 {"(pow a -1)", "f32[2 2] 0.5 0.33333 0.25 0.2"},
                 {"(sign (- a 3))", "f32[2 2] -1 0 1 1"},
                 {"(sigmoid (tensor [-200.0 0.0 1.0]))", "f32[3] 0 0.5 0.73106"},
                 {"(expm1 (tensor [1e-10 -0.2 1.0]))", "f32[3] 1e-10 -0.18127 1.7183"}},
                tensors);
}

TEST(Tensors, LogarithmsAreWholeAtPowersOfTheBase) {
  expect_values({{"(ceiling (log2 (pow 2 29)))", "29"}, {"(floor (log10 1000))", "3"}}, tensors);
}

TEST(Tensors, Views) {
  expect_values({{"(reshape x [3 -1])", "i32[3 2] 0 1 2 3 4 5"},
                 {"(transpose x)", "i32[3 2] 0 3 1 4 2 5"},
                 {"(slice x -1 1)", "i32[2 2] 1 2 4 5"},
                 {"(slice x 1 -3 -1)", "i32[2 2] 0 1 3 4"},
                 {"(pad (flip x 1) -1 1 0)", "i32[2 4] 0 2 1 0 0 5 4 3"},
                 {"(concat [a b a] -1)", "f32[2 6] 2 3 6 7 2 3 4 5 8 9 4 5"},
                 {"(stack [a b] 1)", "f32[2 2 2] 2 3 6 7 4 5 8 9"},
                 {"(second (split x 3 1))", "i32[2 1] 1 4"},
                 {"(shape (squeeze (expand-dims x -1) 2))", "[2 3]"}},
                tensors);
}

TEST(Tensors, Reductions) {
  expect_values({{"(sum x)", "i32[] 15"},
                 {"(sum x -1 :keepdims true)", "i32[2 1] 3 12"},
                 {"(sum bytes :axis [0])", "i32[] 255"},
                 {"(mean x 0)", "f32[3] 1.5 2.5 3.5"},
                 {"(mean (> a 2))", "f32[] 0.75"},
                 {"(variance a)", "f32[] 1.25"},
                 {"(max a 0)", "f32[2] 4 5"},
                 {"(min bytes)", "u8[] 0"},
                 {"(argmax (tensor [[1 3 3] [2 0 1]]) -1)", "i32[2] 1 0"},
                 {"(cumsum x 1)", "i32[2 3] 0 1 3 3 7 12"},
                 {"(logsumexp (tensor [1000.0 1000.0]))", "f32[] 1000.7"},
                 {"(logsumexp (full [2] (- infinity)))", "f32[] -inf"},
                 {"(softmax (log a))", "f32[2 2] 0.4 0.6 0.44444 0.55556"},
                 {"(masked-mean a (> a 3))", "f32[] 4.5"},
                 {"(masked-mean (log (- a)) (> a 9))", "f32[] 0"}},
                tensors);
}

TEST(Tensors, ProductsAndIndexing) {
  expect_values({{"(matmul a b)", "f32[2 2] 36 41 64 73"},
                 {"(matmul a [1 1])", "f32[2] 5 9"},
                 {"(matmul [1 1] (stack [a b]))", "f32[2 2] 6 8 14 16"},
                 {"(matmul a (stack [b b]))", "f32[2 2 2] 36 41 64 73 36 41 64 73"},
                 {"(gather a [1 1 0])", "f32[3 2] 4 5 4 5 2 3"},
                 {"(gather a [2])", "fault: index is outside the 2 rows"},
                 {"(scatter-add a [0 0] b)", "f32[2 2] 16 19 4 5"},
                 {"(one-hot (tensor [2 0]) 3)", "f32[2 3] 0 0 1 1 0 0"}},
                tensors);
}

TEST(Tensors, RandomDrawsHaveTheirDistributionAndAreIndependent) {
  expect_values({{"(near (mean (uniform n :low 2 :high 4)) 3)", "bool[] 1"},
                 {"(near (variance (uniform n)) (/ 12))", "bool[] 1"},
                 {"(near (mean (normal n :mean 1)) 1)", "bool[] 1"},
                 {"(near (variance (normal n :std 0.5)) 0.25)", "bool[] 1"},
                 {"(near (mean (* (normal n) (normal n))) 0)", "bool[] 1"}},
                "(defvar n [40000]) (defun near (x y) (< (abs (- x y)) 0.02))");
}

TEST(Gradients, OfTheFirstArgumentAndNested) {
  expect_values({{"(f a b)", "f32[] 2794"},
                 {"((grad f) a b)", "f32[2 2] 143 187 143 187"},
                 {"((grad (lambda (b) (f a b))) b)", "f32[2 2] 66 66 88 88"},
                 {"((grad (lambda (p q) (sum (* p q)))) a a)", "f32[2 2] 2 3 4 5"},
                 {"((grad (grad (lambda (x) (pow x 3)))) 2)", "f32[] 12"},
                 {"((grad (lambda (x) (* x (stop-gradient x)))) 3)", "f32[] 3"}},
                tensors + "(defun f (a b) (sum (maximum (* (+ (matmul a b) 10.0) 11.0) 0.0)))");
}

TEST(Gradients, OfOperators) {
  expect_values({{"(rounded (tensor 1.5) 10)", "f32[] 1"},
                 {"((grad rounded) 1.5 10)", "f32[] 10"},
                 {"((grad cubed) 2)", "f32[] 12"},
                 {"((grad (lambda (x) (first (halved x)))) 3)", "f32[] 6"}},
                R"((defop rounded (x scale) (floor x) :gradient (lambda (y dy) (* scale dy)))
                   (defop cubed (x) "Differentiated as it is defined." (* x x x))
                   (defop halved (x) [(/ x 2) (* x 2 (current-step))]
                     :gradient (lambda (y residual dy) [(* residual dy)])))");
}

TEST(Nn, Functions) {
  expect_values(
      {{"(relu (tensor [-1.0 2.0]))", "f32[2] 0 2"},
       {"((grad relu) 0)", "f32[] 0"},
       {"(gelu (tensor [-1.0 1.0]))", "f32[2] -0.15881 0.84119"},
       {"(shape (flatten (zeros [2 3 4])))", "[2 12]"},
       {"(dropout (ones [3]) 0.9)", "f32[3] 1 1 1"},
       {"(rotary (ones [1 2 1 2]))", "f32[1 2 1 2] 1 1 -0.30117 1.3818"},
       {"(cross-entropy logits (tensor [1 0]))", "f32[] 0.49041"},
       {"(cross-entropy logits (tensor [1 -100]) :ignore -100)", "f32[] 0.28768"},
       {"(cross-entropy logits (tensor [1 -100]))", "fault: label is outside the 2 classes"},
       {"(cross-entropy logits (tensor [2 -100]) :ignore -100)",
        "fault: label is outside the 2 classes"}},
      R"((require "sexpgpu/nn") (defvar logits (log (tensor [[1 3] [1 1]]))))");
}

TEST(Nn, Attention) {
  expect_values(
      {{"(attention zero zero v)", "f32[1 3 1 1] 3 3 3"},
       {"(attention zero zero v :causal true)", "f32[1 3 1 1] 0 1.5 3"},
       {"(attention (zeros [1 1 1 1]) zero v :causal true)", "f32[1 1 1 1] 3"},
       {"(attention v v v :mask (tensor [[false] [true] [false]]))", "f32[1 3 1 1] 0 5.9996 0"},
       {"((grad (lambda (x) (sum (attention x x x :mask false)))) v)", "f32[1 3 1 1] 0 0 0"},
       {"(agree ((grad (loss fused)) x) ((grad (loss plain)) x))", "bool[] 1"},
       {"(agree ((grad (penalty fused)) x) ((grad (penalty plain)) x))", "bool[] 1"}},
      R"((require "sexpgpu/nn" attention)
         (defvar zero (zeros [1 3 1 1]))
         (defvar v (* 3.0 (iota [1 3 1 1])))
         (defvar x (normal [2 3 2 4]))
         (defun fused (q k v) (attention q k v :causal true))
         (defun plain (q k v)
           (let ((scores (* 0.5 (matmul (swap-axes q 1 2) (transpose k [0 2 3 1])))))
             (swap-axes (matmul (softmax (where (>= (iota [3 1]) (arange 3)) scores -1e9))
                                (swap-axes v 1 2))
                        1 2)))
         (defun loss (f) (lambda (x) (sum (square (f x (sin x) (cos x))))))
         (defun penalty (f) (lambda (x) (sum (square ((grad (loss f)) x)))))
         (defun agree (a b) (< (max (abs (- a b))) 1e-4)))");
}

TEST(Optim, Cosine) {
  expect_values({{"((cosine :peak 1 :floor 0.2 :warmup 4 :steps 8) (tensor [1 4 6 8 99]))",
                  "f32[5] 0.25 1 0.6 0.2 0.2"},
                 {"((cosine :peak 1 :steps 2) (tensor [1 2]))", "f32[2] 0.5 0"},
                 {"((cosine :peak 1 :warmup 2 :steps 2) (tensor [1 2 3]))", "f32[3] 0.5 1 0"}},
                R"((require "sexpgpu/optim" cosine))");
}

}  // namespace
}  // namespace sx::test
