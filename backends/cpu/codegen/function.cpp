#include "backends/cpu/codegen/function.hpp"

#include <fmt/format.h>

#include "backends/common/cache.hpp"

namespace sx::cpu {
namespace {

std::string join(const std::vector<Value>& values, std::string (Value::*text)() const) {
  std::string result;
  for (const Value& value : values)
    result.append(result.empty() ? "" : ", ").append((value.*text)());
  return result;
}

}  // namespace

Function::Function(const std::vector<Scalar>& parameters) {
  for (const Scalar scalar : parameters) parameters_.emplace_back(this, scalar, 0, fresh("%p"));
}

std::string Function::finish(Modules& modules) const {
  const std::string rest =
      fmt::format("({}) nounwind {{\n{}{}  ret void\n}}\n{}", join(parameters_, &Value::typed),
                  slots_, body_, fmt::join(declarations_, ""));
  std::string name = "k" + backend::digest(rest);
  modules.try_emplace(name, "define void @" + name + rest);
  return name;
}

void Function::line(const std::string& text) { body_.append("  ").append(text).append("\n"); }
void Function::label(const std::string& name) { body_.append(name).append(":\n"); }

Value Function::define(Scalar scalar, int lanes, const std::string& text) {
  Value result{this, scalar, lanes, fresh("%v")};
  line(result.name + " = " + text);
  return result;
}

Value Function::ramp(Scalar scalar, int lanes, int64_t step) {
  std::vector<Value> elements;
  elements.reserve(lanes);
  for (int lane = 0; lane < lanes; ++lane) elements.push_back(constant(scalar, lane * step));
  return {this, scalar, lanes, fmt::format("<{}>", join(elements, &Value::typed))};
}

Value Function::mask(Lanes lanes) { return ramp(Scalar::i32, lanes.count, 1) < lanes.active; }

std::string Function::call_text(const std::string& result, const std::string& name,
                                const std::vector<Value>& arguments) {
  declarations_.insert(
      fmt::format("declare {} @{}({})\n", result, name, join(arguments, &Value::type)));
  return fmt::format("call {} @{}({})", result, name, join(arguments, &Value::typed));
}

Value Function::call(Scalar scalar, int lanes, const std::string& name,
                     const std::vector<Value>& arguments) {
  return define(scalar, lanes, call_text(type_text(scalar, lanes), name, arguments));
}

void Function::call(const std::string& name, const std::vector<Value>& arguments) {
  line(call_text("void", name, arguments));
}

Value Function::address(const Value& base, Scalar element, const Value& index) {
  return define(
      Scalar::ptr, index.lanes,
      fmt::format("getelementptr {}, {}, {}", type_text(element), base.typed(), index.typed()));
}

Value Function::load(Scalar scalar, const Value& from, Lanes lanes,
                     const std::optional<Value>& allowed) {
  if (lanes.active == lanes.count && !allowed && from.lanes == 0) {
    return define(
        scalar, lanes.count,
        fmt::format("load {}, {}, align 1", type_text(scalar, lanes.count), from.typed()));
  }
  const std::string name =
      fmt::format("llvm.masked.{}.{}.{}", from.lanes == 0 ? "load" : "gather",
                  mangled(scalar, lanes.count), mangled(Scalar::ptr, from.lanes));
  return call(scalar, lanes.count, name,
              {from,
               constant(Scalar::i32, 1),
               allowed ? mask(lanes) & *allowed : mask(lanes),
               {this, scalar, lanes.count, "zeroinitializer"}});
}

void Function::store(const Value& value, const Value& to, Lanes lanes) {
  const Value all = spread(value, std::max(lanes.count, value.lanes));
  if (lanes.active == lanes.count) {
    line(fmt::format("store {}, {}, align 1", all.typed(), to.typed()));
  } else {
    call(fmt::format("llvm.masked.store.{}.p0", mangled(all.scalar, all.lanes)),
         {all, to, constant(Scalar::i32, 1), mask(lanes)});
  }
}

Variable::Variable(Function& function, const Value& initial)
    : slot_(&function, Scalar::ptr, 0, function.fresh("%s")),
      scalar_(initial.scalar),
      lanes_(initial.lanes) {
  function.slots_ += fmt::format("  {} = alloca {}\n", slot_.name, initial.type());
  set(initial);
}

Value Variable::get() const { return slot_.function->load(scalar_, slot_, {lanes_, lanes_}); }
void Variable::set(const Value& value) const {
  slot_.function->store(value, slot_, {lanes_, lanes_});
}

void Function::when(const Value& condition, const std::function<void()>& body) {
  const std::string name = fresh("when");
  line(fmt::format("br {0}, label %{1}, label %{1}.end", condition.typed(), name));
  label(name);
  body();
  line(fmt::format("br label %{}.end", name));
  label(name + ".end");
}

void Function::loop(const Range& range, int64_t step,
                    const std::function<void(const Value&)>& body) {
  const Value begin = constant(Scalar::i64, range.begin);
  const Variable next(*this, begin);
  const std::string name = fresh("loop");
  const auto enter_or_leave = [&](const Value& at) {
    line(fmt::format("br {0}, label %{1}, label %{1}.end", (at < range.end).typed(), name));
  };
  enter_or_leave(begin);
  label(name);
  const Value at = next.get();
  body(at);
  const Value after = at + step;
  next.set(after);
  enter_or_leave(after);
  label(name + ".end");
}

void Function::steps(const Range& range, int step,
                     const std::function<void(const Value&, int)>& body) {
  const auto rest = int(range.extent % step);
  const Value end = constant(Scalar::i64, range.end);
  if (range.extent >= step) {
    loop({range.begin, end - rest, range.extent}, step, [&](const Value& at) { body(at, step); });
  }
  if (rest == 0) return;
  when(equal(end, range.extent), [&] { body(constant(Scalar::i64, range.extent - rest), rest); });
}

}  // namespace sx::cpu
