// An experiment's model alone, as a predictor of tokens.
#include <fmt/core.h>

#include "core/experiment/link.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/operands.hpp"

namespace sx::experiment {
namespace {

using namespace lang;

Type training_ids(const Traced& traced) {
  const std::vector<Type>& inputs = traced.training.model_inputs;
  if (inputs.size() != 1 || inputs[0].rank != 2 || !is_integer(inputs[0].dtype)) {
    throw Error("to sample, the model's :inputs must be one tensor of token ids, [batch time]",
                traced.file.prepare.origin);
  }
  return inputs[0];
}

struct Prediction {
  Id ids, logits;
};

Prediction predict(Traced& traced, int64_t length) {
  Interpreter& interpreter = traced.interpreter;
  const Definition& model = traced.file.model;
  return interpreter.blaming(model.origin, [&] {
    interpreter.trace.begin(Trace::Phase::evaluation);
    const Id ids = interpreter.builder().input({training_ids(traced).dtype, checked({1, length})});
    const Value prediction =
        interpreter.call(model.value, std::array<Value, 1>{interpreter.tensor(ids)});
    const Shape shape = as_tensor(prediction, "to sample, the prediction").type().shape();
    if (shape.empty() ||
        (shape != Shape{1, length, shape.back()} && shape != Shape{1, shape.back()})) {
      reject(prediction, "to sample, the prediction", "[batch time vocab] or [batch vocab]");
    }
    return Prediction{ids, to_tensor(interpreter, prediction, SX_F32).id};
  });
}

ir::Graph link_at_length(Traced& traced, int64_t length, std::optional<int64_t> step) {
  const auto [ids, logits] = predict(traced, length);
  return link_inference(traced, ids, logits, step.value_or(traced.file.settings.steps));
}

int64_t context_of(const Traced& traced) {
  const int64_t trained = training_ids(traced).dims[1];
  const Value parts = (*traced.file.model.value.record())["parts"];
  const Value* context = find_value(as_list(parts, "the parts"), Keyword{intern("context")});
  return context != nullptr && context->is<int64_t>() ? as_size(*context, ":context") : trained;
}

std::optional<data::TokenizerSpec> tokenizer_of(const data::SourceSpec& source) {
  return std::visit(
      [](const auto& form) -> std::optional<data::TokenizerSpec> {
        if constexpr (requires { form.encoding; }) {
          if (!form.tokenizer && form.encoding == "text") return {{"bytes"}};
        }
        if constexpr (requires { form.tokenizer; }) {
          return form.tokenizer;
        } else if constexpr (requires { form.source; }) {
          return tokenizer_of(*form.source);
        } else {
          return tokenizer_of(form.sources.at(0));
        }
      },
      source.kind);
}

}  // namespace

data::TokenizerSpec Experiment::sampling_tokenizer() const {
  const auto found = tokenizer() ? tokenizer() : tokenizer_of(train_loader().sources.at(0));
  if (found) return *found;
  throw Error(
      "the data is ids, so to sample, say what text they stand for: (defvar tokenizer "
      "(gpt2-tokenizer \"vocab.json\" \"merges.txt\")), or (byte-tokenizer)",
      train_loader().origin);
}

ir::Graph Experiment::link_language_model(std::optional<int64_t> context, int64_t needed,
                                          std::optional<int64_t> step) {
  const int64_t most = context.value_or(context_of(*traced_));
  count_steps_if_read([&] {
    return traced_->interpreter.trace.builder.inputs_of({predict(*traced_, most).logits});
  });
  ir::Graph model = link_at_length(*traced_, most, step);
  if (needed >= most || type_at(*model, model->outputs[0]).rank == 2) return model;
  try {
    return link_at_length(*traced_, needed, step);
  } catch (const Error&) {
    return model;  // it takes only one length
  }
}

}  // namespace sx::experiment
