// A module whose native functions and kernels each go wrong in their own way.
#include <cstdlib>
#include <sexpgpu/function.hpp>
#include <sexpgpu/pack.hpp>
#include <sexpgpu/plugin.hpp>

namespace {

using sx::Evaluator;
using sx::Value;

constexpr const char* source = R"(
(defun scale (x by) (call-kernel "scale" x x by))
(defop right (x) (scale x 2) :gradient (lambda (y dy) (scale dy 2)))
(defop wrong-gradient (x) (scale x 2) :gradient (lambda (y dy) (scale dy 2.05)))
(defop wrong-shape (x) (* x 2) :gradient (lambda (y dy) (slice dy 0 1)))
(defoptimizer shrinking () (lambda (weight gradient) (sum weight)))
(defun stray (in-workspace index) (call-kernel "stray" (ones [3]) (ones [3]) in-workspace index))
(defun absent (x) (call-kernel "absent" x x))
)";

Value echo(Evaluator call, Value number, Value more, Value flag, Value word) {
  return call("list", number.real() * 2, more.items(), !flag.is_true(), word.text());
}

Value throwing(Evaluator /*call*/) { throw std::runtime_error("out of cheese"); }

Value misusing(Evaluator call, Value x) { return call("matmul", x, call("ones", sx::Shape{5, 5})); }

Value hoarding(Evaluator /*call*/, Value x) {
  static const sx_value* const first = x.handle;
  return {x.evaluator, first};
}

const sx_value* unguarded(const sx_evaluator* /*evaluator*/, uint32_t /*count*/,
                          const sx_value* const* /*arguments*/, const sx_error* /*error*/) {
  throw std::logic_error("loose");
}

struct Scale {
  static std::unique_ptr<Scale> claim(const sx_offer& offer, sx_terms& /*terms*/) {
    const sx::Type type = offer.operands[0].type;
    if (type.dtype != SX_F32) return nullptr;
    offer.operands[0] = sx::row_major(type);
    return std::make_unique<Scale>(Scale{type.count(), sx::settings_of(sx::node_of(offer))[0]});
  }

  void run(const sx_call& call) const {
    if (by == 0) throw std::runtime_error("cannot scale by 0");
    for (int64_t i = 0; i < count; ++i)
      static_cast<float*>(call.results[0])[i] =
          float(by) * static_cast<float*>(call.operands[0])[i];
  }

  int64_t count;
  double by;
};

// Zeroes its f32[3], then one element of that or of a workspace as large. It has no summary.
struct Stray {
  static std::unique_ptr<Stray> claim(const sx_offer& offer, sx_terms& terms) {
    const std::vector<double> settings = sx::settings_of(sx::node_of(offer));
    terms.summary = nullptr;
    terms.workspace_bytes = 3 * sizeof(float);
    return std::make_unique<Stray>(Stray{settings[0] != 0, int64_t(settings[1])});
  }

  void run(const sx_call& call) const {
    std::fill_n(static_cast<float*>(call.results[0]), 3, 0);
    static_cast<float*>(is_in_workspace ? call.workspace : call.results[0])[index] = 0;
  }

  bool is_in_workspace;
  int64_t index;
};

// Every product is zero.
struct Product {
  static std::unique_ptr<Product> claim(const sx_offer& offer, sx_terms& /*terms*/) {
    return std::make_unique<Product>(Product{sx::Type(offer.results[0].type).bytes()});
  }
  void run(const sx_call& call) const {
    std::fill_n(static_cast<char*>(call.results[0]), bytes, 0);
  }

  int64_t bytes;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  static constexpr std::array<const char*, 2> kernels{"faulty:scale"}, strays{"faulty:stray"},
      products{"matmul"};
  if (std::getenv("FAULTY_ENTRY") != nullptr) throw std::runtime_error("no licence");
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(
        sx::make_module("faulty", source),
        {sx::make_function<echo>("(echo number more &key flag (word :f32))", "Says it back."),
         sx::make_function<throwing>("(throwing)", ""),
         sx::make_function<misusing>("(misusing x)", ""),
         sx::make_function<hoarding>("(hoarding x)", ""),
         sx::make_function<hoarding>("(miscounted x y)", ""),
         {sizeof(sx_function), "(unguarded)", nullptr, unguarded}});
    plugin.add(sx::make_pack<Scale>("scales", "cpu", kernels.data()));
    plugin.add(sx::make_pack<Stray>("strays", "cpu", strays.data()));
    if (std::getenv("FAULTY_PRODUCTS") != nullptr)
      plugin.add(sx::make_pack<Product>("zeros", "cpu", products.data()));
  });
}
