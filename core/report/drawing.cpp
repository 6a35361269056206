#include "core/report/drawing.hpp"

#include <fmt/core.h>

#include <set>

#include "core/experiment/forward.hpp"
#include "core/experiment/traced.hpp"
#include "core/ir/dependents.hpp"
#include "core/ir/print.hpp"
#include "core/lang/expect.hpp"

namespace sx::report {

using namespace experiment;

namespace {

using namespace lang;

struct Call {
  Value callee;
  Id first, end;  // of the nodes that it recorded
  std::vector<Call> inner;
  bool calls_layers = false;
};

// The prelude's own builtins move what they trace into a subgraph, or transform it.
bool hides_its_calls(const Value& callee) {
  const Function* function = callee.function();
  return function != nullptr && function->native != nullptr && function->name->starts_with('%');
}

void note_return(std::vector<Call>& calls, Call call) {
  if (call.first == call.end) return;
  const auto own = std::ranges::lower_bound(calls, call.first, {}, &Call::first);
  if (!hides_its_calls(call.callee)) {
    call.inner.assign(std::move_iterator(own), std::move_iterator(calls.end()));
  }
  calls.erase(own, calls.end());
  call.calls_layers = std::ranges::any_of(call.inner, [](const Call& inner) {
    return inner.calls_layers || inner.callee.record() != nullptr;
  });
  calls.push_back(std::move(call));
}

std::string plain(const Value& key) {
  return key.is<Keyword>() ? *key.get_if<Keyword>()->name : show(key);
}

// "blocks.0", if `layer` is in `part`, which is called `name`.
std::optional<std::string> find_part(const Value& part, const std::string& name,
                                     const Record* layer) {
  if (part.record() == layer) return name;
  for (size_t i = 0; part.list() != nullptr && i < part.list()->items.size(); ++i) {
    auto found = find_part(part.list()->items[i], fmt::format("{}.{}", name, i), layer);
    if (found) return found;
  }
  return {};
}

class Drawing {
 public:
  Drawing(const Trace& trace, const Forward& forward)
      : trace_(trace), flow_(ir::dependents(trace.builder, forward.metrics, forward.fields)) {}

  void add_field(Id input, const std::string& name) {
    box_of_[input] = add_box(name, "shape=ellipse");
  }

  void add(const Call& call, const Record* owner) {
    const auto begin = std::ranges::lower_bound(flow_, call.first);
    const std::span nodes(begin, std::ranges::lower_bound(flow_, call.end));
    if (nodes.empty()) return;
    const Record* layer = call.callee.record();
    const bool is_nameless = layer == nullptr && *call.callee.function()->name == "lambda";
    if (!call.calls_layers && !is_nameless) {
      const int box = layer != nullptr ? add_box(label(*layer, owner), "fillcolor=lightblue")
                                       : add_box(label(*call.callee.function()), "");
      for (const Id id : nodes) box_of_[id] = box;
      return;
    }
    if (layer != nullptr) {
      text_ += fmt::format("  subgraph cluster_{} {{\n  label={};\n", count_++,
                           ir::dot_string(label(*layer, owner)));
    }
    for (const Call& inner : call.inner) add(inner, layer != nullptr ? layer : owner);
    if (layer != nullptr) text_ += "  }\n";
  }

  std::string finish() {
    std::set<std::pair<int, int>> drawn;
    for (const auto& [id, to] : box_of_) {
      for (const Id operand : operands(trace_.builder.node(id))) {
        const auto from = box_of_.find(operand);
        if (from == box_of_.end() || from->second == to) continue;
        if (!drawn.emplace(from->second, to).second) continue;
        text_ += fmt::format("  n{} -> n{} [label=\" {}\"];\n", from->second, to,
                             to_string(trace_.builder.type(operand)));
      }
    }
    return "digraph {\n  graph [fontname=Helvetica labeljust=l style=rounded color=gray50];\n"
           "  node [fontname=Helvetica shape=box style=\"rounded,filled\" fillcolor=white];\n"
           "  edge [fontname=Helvetica fontsize=10];\n" +
           text_ + "}\n";
  }

 private:
  int add_box(const std::string& text, std::string_view style) {
    text_ += fmt::format("  n{} [label={} {}];\n", count_, ir::dot_string(text), style);
    return count_++;
  }

  static std::string label(const Function& function) {
    return function.name->substr(function.name->starts_with('%') ? 1 : 0);
  }

  // Its name in `owner`, its kind, and its own parameters.
  std::string label(const Record& layer, const Record* owner) const {
    std::string text = show(layer["kind"]);
    const Values siblings = owner != nullptr ? as_list((*owner)["parts"], "") : Values();
    for (size_t i = 0; i + 1 < siblings.size(); i += 2) {
      if (const auto name = find_part(siblings[i + 1], plain(siblings[i]), &layer)) {
        text = fmt::format("{}: {}", *name, text);
        break;
      }
    }
    const Values parts = as_list(layer["parts"], "");
    for (size_t i = 0; i + 1 < parts.size(); i += 2) {
      const auto* tensor = parts[i + 1].get_if<Tensor>();
      if (tensor == nullptr || !trace_.parameters.contains(tensor->id)) continue;
      text += fmt::format("\n{} {}", plain(parts[i]), to_string(tensor->type().shape()));
    }
    return text;
  }

  const Trace& trace_;
  ir::Ids flow_;  // the nodes between the fields and the metrics
  std::map<Id, int> box_of_;
  std::string text_;
  int count_ = 0;
};

}  // namespace

std::string draw_model(Experiment& experiment) {
  Traced& traced = experiment.traced();
  Interpreter& interpreter = traced.interpreter;
  const data::LoaderSpec& loader = traced.file.train_loader;
  std::vector<Call> calls;
  interpreter.on_return = [&](const Value& callee, Id first) {
    note_return(calls, {callee, first, interpreter.trace.builder.size()});
  };
  interpreter.trace.begin(Trace::Phase::training);
  const Forward forward = trace_forward(interpreter, traced.file, loader, loader.batch_size);
  interpreter.on_return = nullptr;

  Drawing drawing(interpreter.trace, forward);
  for (size_t i = 0; i < forward.fields.size(); ++i) {
    drawing.add_field(forward.fields[i], loader.fields[i].name);
  }
  for (const Call& call : calls) drawing.add(call, nullptr);
  return drawing.finish();
}

}  // namespace sx::report
