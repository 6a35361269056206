// A feed-forward layer whose activation is Snake (Ziyin et al., 2020): x + sin^2(a x) / a, with a
// learned frequency `a` for each channel. The layer is built from operators; Snake is native.
#include <cmath>
#include <sexpgpu/function.hpp>
#include <sexpgpu/pack.hpp>
#include <sexpgpu/plugin.hpp>

namespace {

constexpr const char* source = R"sx(
(provide snake snake-block)

(defop snake (x frequency)
  "x + sin^2(frequency x) / frequency, with a frequency for each channel of the last axis."
  (snake-forward x frequency)
  :gradient (lambda (y dy) (call-kernel "backward" [x frequency dy] [x frequency])))

(deflayer snake-block (dim hidden)
  "Adds to its input a network with one hidden layer of snakes."
  ((up (parameter (normal [dim hidden] :std (rsqrt dim))))
   (frequency (parameter (ones [hidden])))
   (down (parameter (zeros [hidden dim]))))
  (lambda (x) (feed-forward x up frequency down)))

(defun test-snake ()
  (check-gradient snake (normal [2 3 7]) (uniform [7] :low 0.5 :high 2)))
)sx";

// This runs once, at compile time. It records operators, so they are differentiated and fused.
sx::Value feed_forward(sx::Evaluator call, sx::Value x, sx::Value up, sx::Value frequency,
                       sx::Value down) {
  return x + call("matmul", call("snake", call("matmul", x, up), frequency), down);
}

// The shape rule: it checks the operands, and says that the result is like x.
sx::Value snake_forward(sx::Evaluator call, sx::Value x, sx::Value frequency) {
  const sx::Type type = x.type();
  if (type.dtype != SX_F32 || type.rank == 0 ||
      frequency.type() != sx::Type(SX_F32, {type.shape().back()})) {
    throw std::invalid_argument("snake takes f32[... n] and f32[n], not " + to_string(type) +
                                " and " + to_string(frequency.type()));
  }
  return call("call-kernel", "forward", std::vector{x, frequency}, x);
}

// The kernels, which run in every step.
struct Snake {
  static std::unique_ptr<Snake> claim(const sx_offer& offer, sx_terms& /*terms*/) {
    for (sx_layout& operand : sx::operands(offer)) operand = sx::row_major(operand.type);
    const sx::Type x = offer.operands[0].type;
    return std::make_unique<Snake>(Snake{x.count(), x.shape().back(), offer.result_count == 2});
  }

  void run(const sx_call& call) const {
    const auto in = [&](int i) { return static_cast<const float*>(call.operands[i]); };
    const auto out = [&](int i) { return static_cast<float*>(call.results[i]); };
    if (is_backward) {
      backward(in(0), in(1), in(2), out(0), out(1));
    } else {
      forward(in(0), in(1), out(0));
    }
  }

  void forward(const float* x, const float* frequency, float* y) const {
    for (int64_t i = 0; i < count; ++i) {
      const float a = frequency[i % channels], sine = std::sin(a * x[i]);
      y[i] = x[i] + sine * sine / a;
    }
  }

  void backward(const float* x, const float* frequency, const float* dy, float* dx,
                float* dfrequency) const {
    std::fill_n(dfrequency, channels, 0.0F);
    for (int64_t i = 0; i < count; ++i) {
      const float a = frequency[i % channels], sine = std::sin(a * x[i]);
      const float slope = 2 * sine * std::cos(a * x[i]);
      dx[i] = dy[i] * (1 + slope);
      dfrequency[i % channels] += dy[i] * (x[i] * slope - sine * sine / a) / a;
    }
  }

  int64_t count, channels;
  bool is_backward;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  static const char* const kernels[] = {"acme/snake:forward", "acme/snake:backward", nullptr};
  return sx::offer(error, [](sx::Plugin& plugin) {
    plugin.add(sx::make_module("acme/snake", source),
               {sx::make_function<feed_forward>("(feed-forward x up frequency down)", ""),
                sx::make_function<snake_forward>("(snake-forward x frequency)", "")});
    plugin.add(sx::make_pack<Snake>("snake", "cpu", kernels));
  });
}
