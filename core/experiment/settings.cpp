#include "core/experiment/settings.hpp"

#include "core/base/root.hpp"
#include "core/experiment/fields.hpp"

namespace sx::experiment {

using namespace lang;

Settings to_settings(const Record& run) {
  const Fields fields(run);
  const Value precision = run["precision"];
  const bool is_bf16 = same_atom(precision, Keyword{intern("bf16")});
  if (!is_bf16 && !same_atom(precision, Keyword{intern("f32")})) {
    fields.fail(fmt::format(":precision must be :f32 or :bf16, not {}", show(precision)));
  }

  Settings settings;
  if (fields.has("epochs")) {
    if (fields.has("steps")) fields.fail("give :steps or :epochs, not both");
    settings.epochs = fields.read("epochs", as_number);
    if (!(*settings.epochs > 0 && *settings.epochs <= 1e6)) {
      fields.fail(":epochs must be above 0, and at most a million");
    }
  } else {
    settings.steps = fields.require("steps", as_size);
  }
  settings.microbatches = fields.read("microbatches", as_size);
  settings.precision = is_bf16 ? SX_BF16 : SX_F32;
  settings.seed = fields.read("seed", as_integer);
  if (fields.has("eval-every")) settings.eval_every = fields.read("eval-every", as_size);
  if (fields.has("checkpoint-every")) {
    settings.checkpoint_every = fields.read("checkpoint-every", as_size);
  }
  if (fields.has("weights"))
    settings.weights = file_named(fields.folder(), fields.read("weights", as_string));
  settings.partial.takes_what_fits = same_atom(run["partial"], true);
  if (fields.has("partial") && !settings.partial.takes_what_fits) {
    settings.partial.left_out = fields.read("partial", each(as_string));
  }
  if (fields.has("clip-norm")) {
    settings.clip_norm = fields.read("clip-norm", as_number);
    if (!(*settings.clip_norm > 0)) fields.fail(":clip-norm must be above 0");
  }
  return settings;
}

}  // namespace sx::experiment
