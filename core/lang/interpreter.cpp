#include "core/lang/interpreter.hpp"

#include <fmt/core.h>

#include "core/lang/limits.hpp"

namespace sx::lang {
namespace {

std::string_view advice_on_callee(const Value& callee, Values arguments) {
  if (!arguments.empty() && arguments[0].function() != nullptr) {
    return "; the operator comes first, as in (+ a b)";
  }
  if (callee.is<Tensor>()) return "; index it as (at x i), or drop the parentheses around it";
  if (callee.list() != nullptr) return "; give its items one by one, or with `apply`";
  if (callee.is_number() || callee.is<String>() || callee.is<Keyword>()) {
    return "; a list is written [a b] or (list a b), and a call (f a b)";
  }
  return "";
}

[[noreturn]] void reject_callee(const Value& callee, Values arguments) {
  throw Error(
      fmt::format("{} is not a function{}", show(callee), advice_on_callee(callee, arguments)));
}

}  // namespace

// One more level of evaluation; with a site, also a link in the chain of calls.
class Interpreter::Descent {
 public:
  Descent(Interpreter& interpreter, Site site) : interpreter_(interpreter), site_(site) {
    if (interpreter.depth_ == limits::recursion) {
      throw Error("the recursion is too deep; does it ever end?");
    }
    interpreter.heap.spend(1);
    if (site != nullptr) interpreter.frames_.push_back({site});
    ++interpreter.depth_;
  }
  Descent(const Descent&) = delete;
  Descent& operator=(const Descent&) = delete;
  ~Descent() {
    --interpreter_.depth_;
    if (site_ != nullptr) interpreter_.frames_.pop_back();
  }

 private:
  Interpreter& interpreter_;
  Site site_;
};

Interpreter::Interpreter(host::Plugins& plugins) : modules(*this, plugins) {
  modules.load_prelude();
}

Value Interpreter::evaluate(const Value& form, Scope scope) {
  if (const auto* symbol = form.get_if<Symbol>()) return look_up(*symbol, scope);
  const List* list = form.list();
  if (list == nullptr || list->items.empty()) return form;
  return blaming(list->site, [&] { return evaluate_list(*list, scope); });
}

Value Interpreter::evaluate_all(Values forms, Scope scope) {
  heap.spend(forms.size());
  Value last;
  for (const Value& form : forms) last = evaluate(form, scope);
  return last;
}

Value Interpreter::look_up(Symbol symbol, Scope scope) {
  for (const Binding* local = scope.locals; local != nullptr; local = local->outer) {
    if (local->name == symbol.name) return local->value;
  }
  if (const Value* global = modules.find(symbol, *scope.module)) return *global;
  throw Error(modules.explain_unknown(symbol, scope), origin(symbol.site));
}

Value Interpreter::evaluate_list(const List& form, Scope scope) {
  const Descent descent(*this, nullptr);
  const auto evaluate_each = [&](Values forms) {
    heap.spend(forms.size());
    std::vector<Value> values;
    values.reserve(forms.size());
    for (const Value& item : forms) values.push_back(evaluate(item, scope));
    return values;
  };
  if (form.in_brackets) return heap.list(evaluate_each(form.items));

  const Value callee = evaluate(form.items[0], scope);
  const Values operands = Values(form.items).subspan(1);
  const Function* function = callee.function();
  if (function != nullptr && function->special_form != nullptr) {
    check_argument_count(*function, operands.size());
    return function->special_form(*this, operands, scope);
  }
  if (function != nullptr && function->is_macro) {
    const Descent into_macro(*this, form.site);
    return evaluate(expand(*function, form), scope);
  }
  return call(callee, evaluate_each(operands), form.site);
}

Value Interpreter::expand(const Function& macro, const List& form) {
  const std::pair key(&form, &macro);
  if (const auto found = expansions_.find(key); found != expansions_.end()) return found->second;
  const Values operands = Values(form.items).subspan(1);
  check_argument_count(macro, operands.size());
  const Value expansion = evaluate_all(macro.body, bind_arguments(*this, macro, operands));
  return expansions_[key] = expansion;
}

Value Interpreter::call(const Value& callee, Values arguments, Site site) {
  const Descent descent(*this, site);
  const Id first_node = trace.builder.size();
  const Value result = callee.record() != nullptr ? call_record(*callee.record(), arguments)
                                                  : call_function(callee, arguments);
  if (on_return) on_return(callee, first_node);
  return result;
}

Value Interpreter::call_function(const Value& callee, Values arguments) {
  const Function* function = callee.function();
  if (function == nullptr) reject_callee(callee, arguments);
  if (function->is_macro || function->special_form != nullptr) {
    throw Error(
        fmt::format("`{}` is syntax, not a function; wrap it in a lambda", *function->name));
  }
  check_argument_count(*function, arguments.size());
  if (function->native != nullptr) return function->native(*this, arguments);
  const Scope scope = bind_arguments(*this, *function, arguments);
  // What a macro such as `defop` has written bears no trace of the plugin that it is in.
  const Site written = function->signature->written->site;
  const bool is_in_plugin = written != nullptr && written->in_library != 0 && *written->file == '/';
  if (!is_in_plugin) return evaluate_all(function->body, scope);
  const Descent into_plugin(*this, written);
  return evaluate_all(function->body, scope);
}

// When a library calls a layer, as `sequential` does, the form that made the layer answers for it.
Value Interpreter::call_record(const Record& record, Values arguments) {
  const Value forward = record["call"];
  if (forward.is_nil()) reject_callee(&record, arguments);
  const bool by_user = !frames_.empty() && frames_.back().site->in_library == 0;
  const Site site = by_user ? nullptr : user_origin(record.origin);
  return blaming(site, [&] { return call(forward, arguments, site); });
}

const sx_origin* Interpreter::origin(Site site) {
  const auto chained = [](Site form, const sx_origin* caller) {
    sx_origin link = *form;
    link.caller = caller;
    return keep(link);
  };
  size_t made = frames_.size();
  while (made > 0 && frames_[made - 1].origin == nullptr) --made;
  const sx_origin* innermost = made == 0 ? nullptr : frames_[made - 1].origin;
  for (Frame& frame : std::span(frames_).subspan(made)) {
    innermost = frame.origin = chained(frame.site, innermost);
  }
  return site == nullptr ? innermost : chained(site, innermost);
}

ir::Builder& Interpreter::builder() {
  trace.builder.set_origin(origin());
  return trace.builder;
}

Tensor Interpreter::tensor(Id id) const {
  if (id > limits::nodes) throw Error(fmt::format("the graph has over {} nodes", limits::nodes));
  return {id, &trace.builder.node(id)};
}

}  // namespace sx::lang
