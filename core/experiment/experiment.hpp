// A run file, evaluated and checked, and the programs that train it.
#pragma once

#include <functional>
#include <optional>

#include "core/data/spec.hpp"
#include "core/experiment/hugging_face.hpp"
#include "core/experiment/model_settings.hpp"
#include "core/ir/graph.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::experiment {

// How starting weights may differ from the model.
struct PartialLoad {
  bool takes_what_fits = false;
  std::vector<std::string> left_out;  // globs of names, in the model or in the file
};

// What `defrun` says.
struct Settings {
  int64_t steps = 0;  // with `epochs`, 0 until the data is counted
  std::optional<double> epochs;
  int64_t microbatches = 1;
  sx_dtype precision = SX_F32;  // of products
  int64_t seed = 0;
  int64_t eval_every = 0;        // 0: only after the last step
  int64_t checkpoint_every = 0;  // 0: by the clock
  std::optional<double> clip_norm;
  std::optional<std::filesystem::path> weights;
  PartialLoad partial;
};

// A tensor that lasts from step to step.
struct State {
  std::string name;
  Type type;
  bool is_parameter = false;  // else the optimizer's
};

// A graph from (states..., seed i64[], step i64[], the loader's fields...) to its metrics.
struct Program {
  ir::Graph graph;
  std::vector<std::string> metrics;  // full names, such as "train/loss"
};

// Whether gradients are summed over the ranks during the backward pass.
enum class Overlap { no, yes };

struct Traced;

class Experiment {
 public:
  // `overrides` are --set's NAME=VALUE texts. Origins last as long as the process.
  Experiment(const std::filesystem::path& file, const std::vector<std::string>& overrides,
             host::Plugins& plugins);
  ~Experiment();

  // Turns :epochs into steps, which reads the training data. It traces the file again, so call
  // it before taking any of the references below.
  void count_steps();

  // The same, but only if the evaluation depends on the step or on their total.
  void count_steps_for_evaluation();

  const Settings& settings() const;
  const std::vector<State>& states() const;
  std::vector<State> parameters() const;
  std::optional<HuggingFace> hugging_face() const;
  const data::LoaderSpec& train_loader() const;
  const std::optional<data::LoaderSpec>& eval_loader() const;
  const std::optional<data::TokenizerSpec>& tokenizer() const;
  const lang::Module& module() const;

  // Found by evaluating the file again without each --set.
  ModelSettings model_settings() const;

  // From (seed i64[]) to the first value of each state, in order. Without the parameters, it takes
  // them after the seed, and gives the other states.
  ir::Graph link_initialization(bool with_parameters);

  // Fields are [microbatches batch-size ...]. The outputs are the new states, then an f32[] for
  // each metric, then outputs that only hold checks.
  Program link_step();

  // Gives each rank as many of a step's microbatches, or throws an Error. It follows count_steps.
  void share_among(int64_t ranks);

  // As link_step, for one rank: its fields hold only its own microbatches, and one more input, an
  // i64[], is the number of the first. Every rank gets the same outputs.
  Program link_share(Overlap overlap);

  // Of the states, it takes only the parameters. Fields are [records ...], and one more input, an
  // i64[], is the number of the first. A metric is named once for each term that it adds up. Each
  // term has two f32[] outputs, a sum and its weight: over all batches, it is the total of the one
  // over the total of the other.
  Program link_evaluation(int64_t records);

  // Lowers the eval-loader's :batch-size to `records`, if it is more.
  void limit_evaluation_batch(int64_t records);

  // The model as in evaluation: from (parameters..., ids[1 length]) to f32 logits, which are
  // [1 length vocab], or [1 vocab] if it predicts only what follows them all. `length` is the
  // context, or as little as `needed` if the model allows. The context defaults to the model's part
  // of that name, else to the length that it trains on. `step` defaults to defrun's last. It may
  // call count_steps().
  ir::Graph link_language_model(std::optional<int64_t> context, int64_t needed,
                                std::optional<int64_t> step = {});

  // The file's `tokenizer`, else the one that the training data goes through.
  data::TokenizerSpec sampling_tokenizer() const;

  const Traced& traced() const { return *traced_; }
  Traced& traced() { return *traced_; }

 private:
  void load(int64_t counted_steps);
  // `trace` traces something, and gives the inputs that it needs.
  void count_steps_if_read(const std::function<ir::Ids()>& trace);

  std::filesystem::path file_;
  std::vector<std::string> overrides_;
  host::Plugins& plugins_;
  std::unique_ptr<Traced> traced_;
};

}  // namespace sx::experiment
