#include "core/lang/habits.hpp"

#include <utility>

namespace sx::lang {
namespace {

// Names, each between spaces, and the advice on them.
constexpr std::pair<std::string_view, std::string_view> habits[] = {
    {" @ mm bmm ", "the matrix product is (matmul a b)"},
    {" ** ^ expt power ", "a power is (pow x y)"},
    {" == eq eql ", "compare numbers and tensors with `=`, and anything else with `equal`"},
    {" != ", "write `/=`"},
    {" % ", "the remainder is (mod x y)"},
    {" // ", "divide with `floor-divide`, or start a comment with ;"},
    {" # ", "a comment starts with ;"},
    {" & && ", "write `and`, or `logical-and` for tensors"},
    {" | || ", "write `or`, or `logical-or` for tensors"},
    {" ~ ! ", "write `not`, or `logical-not` for tensors"},
    {" None null ", "write nil"},
    {" #t ", "write true"},
    {" #f ", "write false"},
    {" inf ", "write `infinity`"},
    {" f32 bf16 i32 i64 u8 bool float32 ", "a dtype is a keyword, such as :f32"},
    {" def define defn defparameter ", "define with (defvar name value) or (defun name (x) body)"},
    {" fn ", "a function is (lambda (x) body)"},
    {" setq setf set! += ", "nothing is assigned; bind a new name with `let`, or see `buffer`"},
    {" for while loop dotimes dolist ",
     "repeat with `map`, `fold` or `repeat`, or `scan` a tensor"},
    {" return ", "leave it out: a function gives the value of its last form"},
    {" else otherwise ", "the last clause of `cond` is (true form), and `if` needs no word"},
    {" import use ", "write (require \"sexpgpu/nn\" name...)"},
    {" car ", "write `first`"},
    {" cdr ", "write `rest`"},
    {" len ", "write `length` for a list, or (shape x 0) for a tensor"},
    {" aref index ref ", "x[i, j] is (at x i j)"},
    {" array ", "write (tensor [1.0 2.0])"},
    {" randn ", "write (normal shape)"},
    {" rand random ", "write (uniform shape)"},
    {" randint ", "write (random-integers shape low high)"},
    {" cat concatenate ", "write (concat [a b] axis)"},
    {" view ", "write (reshape x shape)"},
    {" permute ", "write (transpose x axes)"},
    {" unsqueeze ", "write (expand-dims x axis)"},
    {" chunk ", "write (split x count axis)"},
    {" clamp ", "write (clip x low high)"},
    {" ceil ", "write `ceiling`"},
    {" var ", "write `variance`"},
    {" numel ", "write `size`"},
    {" astype float ", "write (cast x :f32)"},
    {" isnan ", "write `nan?`"},
    {" detach no_grad ", "write (stop-gradient x)"},
    {" backward ", "a gradient is ((grad f) x); a run differentiates the loss by itself"},
    {" vmap ", "write (tabulate [n] (lambda (i) (f (at x i))))"}};

}  // namespace

std::string advice_on_habit(std::string_view name) {
  const std::string word = ' ' + std::string(name) + ' ';
  for (const auto& [names, advice] : habits) {
    if (names.find(word) != std::string_view::npos) return "; " + std::string(advice);
  }
  if (name.find_first_of("0123456789") == 0) return "; a number is written like 1000, 0.5 or 1e-3";
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos || dot == 0 || dot + 1 == name.size()) return "";
  return "; a dot selects nothing here: write (" + std::string(name.substr(dot + 1)) +
         " ...), or (part layer :name) for a part of a layer";
}

}  // namespace sx::lang
