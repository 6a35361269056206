// Turns a C++ function into an sx_function. It reports failure by throwing:
//
//   sx::Value scaled(sx::Evaluator call, sx::Value x, sx::Value by) {
//     return call("tanh", x) * by;
//   }
//   sx::make_function<scaled>("(scaled x &key (by 2.0))", "Scales tanh.")
#pragma once

#include <concepts>
#include <sexpgpu/error.hpp>
#include <sexpgpu/type.hpp>
#include <utility>

namespace sx {

// A value of the language. It lasts until the native function returns.
class Value {
 public:
  Value(const sx_evaluator* from, const sx_value* own) : evaluator(from), handle(own) {
    if (own == nullptr) fail();
  }

  bool is_true() const { return read(evaluator->read_bool) != 0; }
  int64_t integer() const { return read(evaluator->read_integer); }
  double real() const { return read(evaluator->read_real); }
  std::string text() const { return read(evaluator->read_text); }
  Type type() const { return read(evaluator->read_type); }
  std::vector<Value> items() const;

  const sx_evaluator* evaluator;
  const sx_value* handle;

 private:
  // The host knows why, and reports that instead.
  [[noreturn]] static void fail() { throw std::runtime_error("the evaluator has failed"); }

  template <class Result>
  Result read(sx_status (*reader)(const sx_evaluator*, const sx_value*, Result*)) const {
    Result result{};
    if (reader(evaluator, handle, &result) != SX_OK) fail();
    return result;
  }
};

class Evaluator {
 public:
  explicit Evaluator(const sx_evaluator* table) : table_(table) {}

  // Calls a function by name. An argument is a Value, a number, a bool, a string, or a vector.
  template <class... Arguments>
  Value operator()(const char* name, const Arguments&... arguments) const {
    return apply(name, {value(arguments).handle...});
  }

  // A keyword such as ":axis", or any name that the module can see.
  Value named(const std::string& name) const {
    return {table_, table_->named(table_, name.c_str())};
  }

  static Value value(const Value& x) { return x; }
  Value value(std::same_as<bool> auto x) const { return named(x ? "true" : "false"); }
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  Value value(Integer x) const {
    return {table_, table_->integer(table_, int64_t(x))};
  }
  Value value(double x) const { return {table_, table_->real(table_, x)}; }
  Value value(const std::string& x) const { return {table_, table_->string(table_, x.c_str())}; }
  Value value(sx_dtype x) const { return named(":" + std::string(name_of(x))); }

  template <class Item>
  Value value(const std::vector<Item>& items) const {
    std::vector<const sx_value*> handles;
    for (const Item& item : items) handles.push_back(value(item).handle);
    return apply("list", handles);
  }

 private:
  Value apply(const char* name, const std::vector<const sx_value*>& handles) const {
    return {table_, table_->call(table_, name, uint32_t(handles.size()), handles.data())};
  }

  const sx_evaluator* table_;
};

inline std::vector<Value> Value::items() const {
  const Evaluator call(evaluator);
  std::vector<Value> all;
  for (int64_t i = 0, count = call("length", *this).integer(); i < count; ++i)
    all.push_back(call("nth", i, *this));
  return all;
}

Value operator+(const Value& a, const auto& b) { return Evaluator(a.evaluator)("+", a, b); }
Value operator-(const Value& a, const auto& b) { return Evaluator(a.evaluator)("-", a, b); }
Value operator*(const Value& a, const auto& b) { return Evaluator(a.evaluator)("*", a, b); }
Value operator/(const Value& a, const auto& b) { return Evaluator(a.evaluator)("/", a, b); }

template <class... Parameters>
Value call_with(Value (*function)(Evaluator, Parameters...), const sx_evaluator* evaluator,
                std::span<const sx_value* const> arguments) {
  if (arguments.size() != sizeof...(Parameters))
    throw std::logic_error("a native function and its usage differ in their parameters");
  return [&]<size_t... i>(std::index_sequence<i...>) {
    return function(Evaluator(evaluator), Value(evaluator, arguments[i])...);
  }(std::index_sequence_for<Parameters...>());
}

// `function` takes an Evaluator, then a Value for each parameter in `usage`.
template <auto function>
sx_function make_function(const char* usage, const char* docstring) {
  return {sizeof(sx_function), usage, docstring,
          [](auto* evaluator, uint32_t count, auto* arguments, auto* error) {
            const sx_value* result = nullptr;
            guarded(error,
                    [&] { result = call_with(function, evaluator, {arguments, count}).handle; });
            return result;
          }};
}

}  // namespace sx
