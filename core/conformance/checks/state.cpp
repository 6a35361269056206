// Buffers that outputs share with inputs, and the checks that protect them.
#include <fmt/core.h>

#include "core/conformance/checks/checks.hpp"

namespace sx::conformance {
namespace {

void state_is_replaced_all_at_once(const Target& device) {
  using Update = std::function<Ids(Case&, Term, Term)>;
  const auto t = [](Term x) { return Term{x.builder, x.builder.transpose(x, {1, 0})}; };
  const std::vector<std::pair<std::string, Update>> updates{
      {"in place", [](Case&, Term x, Term y) { return Ids{x + 1.0, y * x}; }},
      {"unchanged", [](Case&, Term x, Term y) { return Ids{x, y, x + y}; }},
      {"swapped", [](Case&, Term x, Term y) { return Ids{y, x}; }},
      {"crossed", [](Case&, Term x, Term y) { return Ids{x + y, x - y}; }},
      {"transposed", [&](Case&, Term x, Term y) { return Ids{t(x), y + t(y)}; }},
      {"flipped", [](Case& c, Term x, Term y) { return Ids{c.flip(x, 0), c.flip(y + x, 1)}; }},
      {"equal", [](Case&, Term x, Term y) { return Ids{x * y, x * y, x * y}; }},
      {"constant", [](Case&, Term x, Term y) { return Ids{x.filled(2), x, y}; }},
      {"multiplied",
       [](Case& c, Term x, Term y) { return Ids{c.matmul(x, y), y + c.term(c.matmul(y, y))}; }},
      {"read after its update",
       [](Case& c, Term x, Term y) { return Ids{x + 1.0, y, c.matmul(x + 1.0, x), c.total(x)}; }},
      {"less its first row",
       [](Case& c, Term x, Term y) {
         return Ids{x - c.term(c.broadcast(c.slice(x, {0, 0}, {1, x.shape()[1]}), x.shape())), y};
       }},
      {"scattered", [](Case& c, Term x, Term y) {
         const Term ids = c.whole({SX_I32, {x.shape()[0]}}, 0, 4);
         return Ids{c.scatter_add(x, ids, x), c.gather(y, ids)};
       }}};
  for (const int64_t size : {5, 131}) {
    for (const auto& [label, update] : updates) {
      Case c;
      const Term x = c.small({size, size}), y = c.small({size, size});
      for (const Id output : update(c, x, y)) c.expect(label, output);
      expect_agreement(device, c, 2);
    }
  }
}

void state_that_a_loop_carries_and_reads(const Target& device) {
  Case c;
  const Term x = c.small({7, 9}), y = c.small({7, 9});
  const ir::Graph body = trace({turn_type, x.type(), x.type(), x.type()},
                               [](const Terms& in) { return Ids{in[1] + in[3], in[2] - in[1]}; });
  for (const Id output : c.loop(3, body, {x, y}, {x})) c.expect("state", output);
  expect_agreement(device, c, 2);
}

void outputs_that_repeat_or_are_inputs(const Target& device) {
  Case c;
  const Term x = c.small({3, 17});
  c.small({5});  // never read
  for (const Id output :
       Ids{x, x, x + 1.0, x + 1.0, c.reshape(x + 1.0, {51}), c.reshape(x, {51})}) {
    c.expect("output", output);
  }
  expect_agreement(device, c);
}

Term below_ten(Term x, const std::string& message) {
  return {x.builder, x.builder.check(x, less(x, x.filled(10)), message)};
}

Array zeros_except(const Type& type, const std::vector<std::pair<size_t, double>>& exceptions) {
  std::vector<double> values(type.count());
  for (const auto& [position, value] : exceptions) values[position] = value;
  return make_array(type, values);
}

void expect_fault(const Runner& runner, const std::string& wanted) {
  const auto& fault = runner.fault();
  const std::string found = fault
                                ? fmt::format("{}: turn {}, position {}, value {}", fault->message,
                                              fault->turn, fault->position, fault->value)
                                : "none";
  expect(found == wanted, fmt::format("the fault should be `{}`, not `{}`", wanted, found));
}

void a_fault_names_the_first_element_and_freezes_the_state(const Target& device) {
  for (const sx_dtype dtype : {SX_F32, SX_I32}) {
    const Type state(SX_F32, {33}), data(dtype, {301, 257});
    const ir::Graph graph = trace({state, data}, [](const Terms& in) {
      return Ids{in[0] + 1.0, below_ten(in[1], "too large")};  // the update does not need the check
    });
    Runner runner(device, graph, 1);
    const Array good = zeros_except(data, {{5, 9}});
    const Arrays first = runner.run({zeros_except(state, {}), good});
    expect_fault(runner, "none");
    expect(first[0].values() == std::vector<double>(33, 1), "the state was not updated");
    expect(first[1] == good, "a check that passed changed its operand");

    const Array bad = zeros_except(data, {{30011, 12}, {30012, 13}, {77000, 14}});
    for (const Array& batch : {bad, good, zeros_except(data, {{0, 99}})}) {
      expect(runner.run({first[0], batch})[0] == first[0], "the state changed after a fault");
      expect_fault(runner, "too large: turn 0, position 30011, value 12");
    }
  }
}

void a_fault_counts_positions_in_the_checked_view(const Target& device) {
  const Type type(SX_F32, {5, 19});
  Runner runner(
      device, trace({type}, [](const Terms& in) {
        const Term turned{in[0].builder, in[0].builder.transpose(in[0], {1, 0})};
        return Ids{in[0].builder.reduce(SX_SUM, below_ten(turned * 2.0, "turned"), {1, 1})};
      }));
  runner.run({zeros_except(type, {{18, 6}, {4 * 19 + 1, 7}})});
  expect_fault(runner, "turned: turn 0, position 9, value 14");
}

void a_fault_is_the_earlier_of_two_dependent_checks(const Target& device) {
  const Type type(SX_F32, {40});
  Runner runner(device, trace({type}, [](const Terms& in) {
                  return Ids{below_ten(below_ten(in[0], "first") + 5.0, "second")};
                }));
  runner.run({zeros_except(type, {{2, 6}, {33, HUGE_VAL}})});
  expect_fault(runner, "first: turn 0, position 33, value inf");
}

void a_fault_in_a_loop_gives_the_outermost_turn(const Target& device) {
  const Type state(SX_F32, {7}), data(SX_F32, {4, 3, 7});
  const ir::Graph inner = trace({turn_type, state, {SX_F32, {3, 7}}}, [](const Terms& in) {
    return Ids{in[1] + below_ten({in[0].builder, in[0].builder.gather(in[2], in[0])}, "inner")};
  });
  const ir::Graph outer = trace({turn_type, state, data}, [&](const Terms& in) {
    return in[0].builder.loop(3, inner, {in[1]}, {in[0].builder.gather(in[2], in[0])});
  });
  const ir::Graph graph = trace({state, data}, [&](const Terms& in) {
    return in[0].builder.loop(4, outer, {in[0]}, {in[1]});
  });
  Runner runner(device, graph, 1);
  const Array before = zeros_except(state, {{1, 3}});
  const Array batches = zeros_except(data, {{0, 1}, {2 * 21 + 7 + 5, 11}, {3 * 21, 12}});
  expect(runner.run({before, batches})[0] == before, "the state changed after a fault");
  expect_fault(runner, "inner: turn 2, position 5, value 11");
}

constexpr Check table[] = {
    {"state is replaced all at once", state_is_replaced_all_at_once},
    {"state that a loop carries and reads", state_that_a_loop_carries_and_reads},
    {"outputs that repeat or are inputs", outputs_that_repeat_or_are_inputs},
    {"a fault names the first element and freezes the state",
     a_fault_names_the_first_element_and_freezes_the_state},
    {"a fault counts positions in the checked view", a_fault_counts_positions_in_the_checked_view},
    {"a fault is the earlier of two dependent checks",
     a_fault_is_the_earlier_of_two_dependent_checks},
    {"a fault in a loop gives the outermost turn", a_fault_in_a_loop_gives_the_outermost_turn}};

}  // namespace

std::span<const Check> state_checks() { return table; }

}  // namespace sx::conformance
