#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/lang/evaluate.hpp"

namespace sx::test {
namespace {

// The textbook sum over a kernel's places, which is differentiated like any other program. Whole
// numbers keep both sides exact.
const std::string definitions = R"(
  (require "sexpgpu/nn")
  (defun digits (shape step) (cast (- (mod (* (square (iota shape)) step) 11) 5) :f32))
  (defun pick (x axis ids) (swap-axes (gather (swap-axes x 0 axis) ids) 0 axis))
  (defun taps (x axis place size stride padding dilation)
    (let ((count (+ 1 (floor-divide (- (+ (shape x axis) (* 2 padding)) (* dilation (- size 1)) 1)
                                    stride))))
      (pick (pad x axis padding padding) axis (+ (* place dilation) (* stride (arange count))))))
  (defun plain (x w &key stride padding dilation groups)
    (let (([outputs inputs height width] (shape w)))
      (apply +
        (map (lambda (place)
               (let* ((i (floor-divide place width))
                      (j (mod place width))
                      (rows (taps x 2 i height (first stride) (first padding) (first dilation)))
                      (seen (taps rows 3 j width (last stride) (last padding) (last dilation)))
                      ([n _ down across] (shape seen))
                      (factors (slice (slice w 2 i (+ i 1)) 3 j (+ j 1))))
                 (reshape (sum (* (reshape seen [n groups 1 inputs down across])
                                  (reshape factors [groups -1 inputs 1 1])) 3)
                          [n outputs down across])))
             (range (* height width))))))
  (defun differences (x w &rest settings)
    (let* ((results (lambda (f)
                      (let* ((y (lambda (x w) (apply f x w settings)))
                             (loss (lambda (x w) (sum (* (y x w) (digits (shape (y x w)) 7))))))
                        [(y x w) ((grad loss) x w) ((grad (lambda (w) (loss x w))) w)]))))
      (stack (map (lambda (a b) (max (abs (- a b)))) (results convolve) (results plain))))))";

TEST(Convolution, ValuesAndGradientsMatchThePlainSum) {
  struct Case {
    const char *weight, *stride, *padding, *dilation;
    int groups;
  };
  for (const auto& [weight, stride, padding, dilation, groups] :
       {Case{"3 4 3 3", "1 1", "1 1", "1 1", 1}, Case{"2 4 1 1", "1 1", "0 0", "1 1", 1},
        Case{"2 4 1 1", "2 9", "2 0", "8 1", 1}, Case{"6 2 3 2", "2 3", "1 2", "1 1", 2},
        Case{"8 1 2 3", "1 2", "3 0", "3 2", 4}, Case{"2 4 2 2", "2 2", "0 0", "1 1", 1},
        Case{"1 4 7 6", "3 1", "0 0", "1 1", 1}, Case{"4 1 3 2", "1 1", "1 0", "1 2", 4},
        Case{"4 1 2 3", "2 3", "1 2", "2 1", 4}}) {
    expect_values({{fmt::format("(differences (digits [2 4 7 6] 3) (digits [{}] 2) :stride [{}] "
                                ":padding [{}] :dilation [{}] :groups {})",
                                weight, stride, padding, dilation, groups),
                    "f32[3] 0 0 0"}},
                  definitions);
  }
}

TEST(Convolution, Pooling) {
  expect_values(
      {{"(max-pool x 2)", "f32[1 1 1 2] -1 -3"},
       {"(max-pool x 3 :stride 2 :padding 1)", "f32[1 1 2 2] -1 -1 -5 -6"},
       {"(avg-pool x [3 2] :stride 1)", "f32[1 1 1 3] -5.3333 -6.3333 -7.5"},
       {"(avg-pool x 2 :padding 1)", "f32[1 1 2 3] -0.25 -1 -1 -3.5 -8.5 -5"},
       {"((grad (lambda (x) (sum (max-pool x 2)))) x)", "f32[1 1 3 4] 1 0 1 0 0 0 0 0 0 0 0 0"},
       {"((grad (lambda (x) (sum (max-pool x 2 :stride 1)))) x)",
        "f32[1 1 3 4] 1 1 1 0 1 1 1 0 0 0 0 0"}},
      R"((require "sexpgpu/nn")
         (defvar x (- (tensor [[[[1.0 1 3 4] [5 6 7 8] [9 10 11 12]]]]))))");
}

}  // namespace
}  // namespace sx::test
