#include "core/lang/natives.hpp"

#include <fmt/core.h>

#include "core/host/call.hpp"
#include "core/lang/expect.hpp"
#include "core/lang/reader.hpp"

namespace sx::lang {
namespace {

// One call of a native function. A handle is the call's number and a position among its values, so
// one that is kept for a later call is an error rather than a crash.
class NativeCall : sx_evaluator {
 public:
  NativeCall(Interpreter& interpreter, Module& module, Site site)
      : sx_evaluator(table()), interpreter_(interpreter), module_(module), site_(site) {}

  Value run(const sx_function& function, Values arguments) {
    std::vector<const sx_value*> handles;
    for (const Value& argument : arguments) handles.push_back(handle(argument));
    const sx_value* result = nullptr;
    host::Report report;
    report.passes([&](const sx_error* error) {
      result = function.call(this, uint32_t(handles.size()), handles.data(), error);
      return true;
    });
    if (failure_) std::rethrow_exception(failure_);
    if (result == nullptr) throw report.failure();
    return value(result);
  }

 private:
  const sx_value* handle(const Value& value) {
    interpreter_.heap.spend(1);
    values_.push_back(value);
    return std::bit_cast<const sx_value*>(first_handle_ + values_.size() - 1);
  }

  Value value(const sx_value* handle) const {
    const uint64_t position = std::bit_cast<uint64_t>(handle) - first_handle_;
    if (position < values_.size()) return values_[position];
    throw Error("a native function used a value that is null, or is from another call");
  }

  Value look_up(const std::string& name) {
    if (name.starts_with(':')) return Keyword{intern(name.substr(1))};
    if (name == "true" || name == "false") return name == "true";
    return name == "nil" ? Value() : interpreter_.evaluate(Symbol{intern(name), site_}, {&module_});
  }

  Value call_named(const std::string& name, std::span<const sx_value* const> handles) {
    std::vector<Value> arguments;
    for (const sx_value* each : handles) arguments.push_back(value(each));
    return interpreter_.call(look_up(name), arguments, site_);
  }

  // Nothing may unwind through the plugin, so the first failure waits here until it returns.
  template <class Action>
  static sx_status attempt(const sx_evaluator* evaluator, const Action& action) noexcept {
    auto& self = const_cast<NativeCall&>(static_cast<const NativeCall&>(*evaluator));
    try {
      if (!self.failure_) action(self);
    } catch (...) {
      self.failure_ = std::current_exception();
    }
    return self.failure_ ? SX_FAILED : SX_OK;
  }

  template <class Action>
  static const sx_value* make(const sx_evaluator* evaluator, const Action& action) {
    const sx_value* made = nullptr;
    attempt(evaluator, [&](NativeCall& self) { made = self.handle(action(self)); });
    return made;
  }

  template <auto convert, class Result>
  static sx_status read(const sx_evaluator* evaluator, const sx_value* handle, Result* result) {
    return attempt(evaluator,
                   [&](NativeCall& self) { *result = convert(self.value(handle), "an argument"); });
  }

  static const char* as_text(const Value& value, std::string_view what) {
    if (const auto* keyword = value.get_if<Keyword>()) return keyword->name->c_str();
    if (!value.is<String>()) reject(value, what, "a string or a keyword");
    return value.get_if<String>()->text->c_str();
  }

  static Type as_type(const Value& value, std::string_view what) {
    return as_tensor(value, what).type();
  }

  static sx_evaluator table() {
    sx_evaluator table{.size = sizeof table};
    table.integer = [](auto* it, int64_t x) { return make(it, [&](NativeCall&) { return x; }); };
    table.real = [](auto* it, double x) { return make(it, [&](NativeCall&) { return x; }); };
    table.string = [](auto* it, const char* text) {
      return make(it, [&](NativeCall&) { return String{intern(text)}; });
    };
    table.named = [](auto* it, const char* name) {
      return make(it, [&](NativeCall& self) { return self.look_up(name); });
    };
    table.call = [](auto* it, const char* name, uint32_t count, const sx_value* const* handles) {
      return make(it, [&](NativeCall& self) { return self.call_named(name, {handles, count}); });
    };
    table.read_bool = read<as_bool>;
    table.read_integer = read<as_integer>;
    table.read_real = read<as_number>;
    table.read_text = read<as_text>;
    table.read_type = read<as_type>;
    return table;
  }

  static inline uint64_t calls = 0;
  const uint64_t first_handle_ = ++calls << 32;
  Interpreter& interpreter_;
  Module& module_;
  Site site_;
  std::vector<Value> values_;
  std::exception_ptr failure_;
};

// A native function's body is (this-form address name parameters...). The form has no name, so no
// program can give it an address of its own.
Value native_form(Interpreter& interpreter, Values forms, Scope scope) {
  std::vector<Value> arguments;
  for (const Value& name : forms.subspan(2)) arguments.push_back(interpreter.evaluate(name, scope));
  return NativeCall(interpreter, *scope.module, site_of(forms[1]))
      .run(*std::bit_cast<const sx_function*>(as_integer(forms[0], "")), arguments);
}

}  // namespace

void define_natives(Interpreter& interpreter, Module& module, const Source& library,
                    std::span<const sx_function> functions) {
  static const Signature any{.rest = intern("forms")};
  static const Function form{
      .name = intern("native"), .signature = &any, .special_form = native_form};
  Heap& heap = interpreter.heap;
  for (const sx_function& function : functions) {
    module.source = &keep(Source{library.file, library.module, library.folder, function.usage});
    const std::vector<Value> forms = read(*module.source, heap);
    const List* usage = forms.size() == 1 ? forms[0].list() : nullptr;
    if (usage == nullptr || usage->items.empty() || !usage->items[0].is<Symbol>()) {
      throw Error(
          fmt::format("the plugin {} gives a function's usage as `{}`; write (name parameters...)",
                      library.file, function.usage));
    }
    const Symbol name = *usage->items[0].get_if<Symbol>();
    const List* parameters = heap.list({usage->items.begin() + 1, usage->items.end()}, usage->site);
    const Value variables =
        interpreter.call(interpreter.modules.prelude().find(intern("%parameter-names"))->value,
                         std::array{Value(parameters)});
    std::vector<Value> call{&form, std::bit_cast<int64_t>(&function), name};
    std::ranges::copy(variables.list()->items, std::back_inserter(call));
    const Function defined{.name = name.name,
                           .signature = heap.signature(*parameters),
                           .docstring = function.docstring != nullptr ? function.docstring : "",
                           .body = heap.list({heap.list(std::move(call), usage->site)})->items,
                           .scope = {&module}};
    interpreter.modules.define(module, name, heap.function(defined));
  }
}

}  // namespace sx::lang
