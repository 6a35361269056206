/* Lion (Chen et al., 2023), in C11. The update runs once for each parameter, at compile time, and
 * records operators. So it runs on every device, fuses into one pass, and has its state saved. */
#include <sexpgpu/abi.h>

typedef const sx_value* value;

static value update(const sx_evaluator* e, uint32_t count, const value* arguments,
                    const sx_error* error) {
  (void)count;
  (void)error; /* the host reports any call that fails */
  const value weight = arguments[0], gradient = arguments[1], lr = arguments[2];
  const value beta1 = arguments[3], beta2 = arguments[4], decay = arguments[5];

  const value name = e->named(e, ":momentum");
  const value momentum = SX_CALL(e, "state", name, SX_CALL(e, "zeros-like", weight));
  value direction = SX_CALL(e, "sign", SX_CALL(e, "lerp", gradient, momentum, beta1));

  sx_type type;
  if (e->read_type(e, weight, &type) != SX_OK) return NULL;
  if (type.rank >= 2) direction = SX_CALL(e, "+", direction, SX_CALL(e, "*", decay, weight));

  const value next_weight = SX_CALL(e, "-", weight, SX_CALL(e, "*", lr, direction));
  const value next_momentum = SX_CALL(e, "lerp", gradient, momentum, beta2);
  return SX_CALL(e, "list", e->named(e, ":weight"), next_weight, name, next_momentum);
}

static const sx_function function = {sizeof function,
                                     "(update weight gradient lr beta1 beta2 decay)", "", update};
static const sx_function* const functions[] = {&function};

/* `defoptimizer` adds schedules, parameter groups and the logged rate. */
static const char source[] =
    "(provide lion)\n"
    "(defoptimizer lion (&key (lr 1e-4) (beta1 0.9) (beta2 0.99) (weight-decay 0))\n"
    "  \"Steps by the sign of the smoothed gradient. Decay skips gains and biases.\"\n"
    "  (lambda (weight gradient) (update weight gradient lr beta1 beta2 weight-decay)))\n";

static const sx_module module = {sizeof module, "acme/lion", source, 1, functions};
static const sx_module* const modules[] = {&module};

const sx_plugin* sexpgpu_plugin(const sx_host* host, const sx_error* error) {
  static const sx_plugin plugin = {.size = sizeof plugin,
                                   .abi_major = SX_ABI_MAJOR,
                                   .abi_minor = SX_ABI_MINOR,
                                   .module_count = 1,
                                   .modules = modules};
  (void)host;
  (void)error;
  return &plugin;
}
