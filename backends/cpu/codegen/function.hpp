// Writes one function as LLVM IR text: its memory accesses, calls and control flow.
#pragma once

#include <functional>
#include <map>
#include <numeric>
#include <optional>
#include <set>

#include "backends/cpu/codegen/value.hpp"

namespace sx::cpu {

// Each function is a module of its own, named after its text, so equal ones are compiled once.
using Modules = std::map<std::string, std::string>;

// A vector's width, and how many of its first lanes are in use.
struct Lanes {
  int count = 0, active = 0;
};

// From `begin` to before `end`. Both are multiples of `unit`, which every step taken along it
// divides, unless it ends at `extent`, the end of its whole axis.
struct Range {
  Value begin, end;
  int64_t extent;
  int64_t unit = 0;
  static Range all(int64_t size) { return {0, size, size}; }
  Range part(const Value& from, int64_t size) const {
    return {from, at_most(from + size, end), extent, size >= extent ? unit : std::gcd(unit, size)};
  }
};

class Function {
 public:
  explicit Function(const std::vector<Scalar>& parameters);
  Function(const Function&) = delete;

  const Value& parameter(size_t number) const { return parameters_.at(number); }

  // Adds the function to `modules` and returns its name.
  std::string finish(Modules& modules) const;

  Value define(Scalar scalar, int lanes, const std::string& text);
  Value constant(Scalar scalar, const Value& number) { return {this, scalar, 0, number.name}; }
  Value ramp(Scalar scalar, int lanes, int64_t step);
  Value mask(Lanes lanes);
  Value call(Scalar scalar, int lanes, const std::string& name,
             const std::vector<Value>& arguments);
  void call(const std::string& name, const std::vector<Value>& arguments);

  // With a vector of addresses, a load gathers. Lanes that are inactive or not `allowed` read 0.
  Value address(const Value& base, Scalar element, const Value& index);
  Value load(Scalar scalar, const Value& from, Lanes lanes = {},
             const std::optional<Value>& allowed = {});
  void store(const Value& value, const Value& to, Lanes lanes = {});

  // A value that may change. It lives in registers.
  class Variable {
   public:
    Variable(Function& function, const Value& initial);
    Value get() const;
    void set(const Value& value) const;

   private:
    Value slot_;
    Scalar scalar_;
    int lanes_;
  };

  void when(const Value& condition, const std::function<void()>& body);
  void loop(const Range& range, int64_t step, const std::function<void(const Value& at)>& body);

  // As `loop`, but the body is written a second time for a last step that is short.
  void steps(const Range& range, int step,
             const std::function<void(const Value& at, int size)>& body);

 private:
  std::string call_text(const std::string& result, const std::string& name,
                        const std::vector<Value>& arguments);
  std::string fresh(const char* prefix) { return prefix + std::to_string(count_++); }
  void line(const std::string& text);
  void label(const std::string& name);

  std::vector<Value> parameters_;
  std::set<std::string> declarations_;
  std::string slots_, body_;
  int count_ = 0;
};

using Variable = Function::Variable;

}  // namespace sx::cpu
