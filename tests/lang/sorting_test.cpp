#include <fmt/core.h>
#include <gtest/gtest.h>

#include "tests/lang/evaluate.hpp"

namespace sx::test {
namespace {

// An element's place is the number of those ahead of it. The samples have ties, infinities and NaN.
const std::string orders = R"(
  (defun sample (count)
    (let ((x (- (mod (* 7 (square (+ 3 (iota [2 count])))) 23) 11)))
      (where (= x -4) nan (where (> x 8) infinity (where (< x -8) (- infinity) (cast x :f32))))))
  (defun places (x sign)
    (let* ((key (* sign (where (nan? x) 200 (clip x -100 100))))
           (mine (expand-dims key -1))
           (other (expand-dims key -2)))
      (sum (where (= other mine) (< (positions other -1) (positions mine -2)) (< other mine)) -1)))
  (defun ranks? (x sign ids) (all (= (take-along-axis (places x sign) ids 1) (positions ids 1)))))";

TEST(Sorting, IsStableAtEveryLength) {
  for (const int count : {1, 2, 3, 5, 8, 13, 16, 17, 70}) {
    expect_values({{fmt::format("(defvar x (sample {}))"
                                "(stack [(ranks? x 1 (argsort x))"
                                "        (ranks? x -1 (argsort x :descending true))"
                                "        (ranks? x 1 (transpose (argsort (transpose x) 0)))])",
                                count),
                    "bool[3] 1 1 1"}},
                  orders);
  }
}

TEST(Sorting, TopKIsTheStartOfTheDescendingOrder) {
  for (const auto& [count, k] : {std::pair{1, 1}, {8, 8}, {37, 3}, {37, 8}, {37, 9}, {37, 37}}) {
    expect_values(
        {{fmt::format("(defvar x (sample {}))"
                      "(stack (map (lambda (x) (ranks? (cast x :f32) -1 (second (top-k x {}))))"
                      "            [x (cast (clip x -99 99) :i32) (> x 0)]))",
                      count, k),
          "bool[3] 1 1 1"}},
        orders);
  }
}

}  // namespace
}  // namespace sx::test
