// A back end that knows only the primitives, and computes each an element at a time. It runs every
// experiment, slowly: start here, and replace one primitive after another with your device's.
#include <cstring>
#include <memory>
#include <sexpgpu/backend.hpp>
#include <sexpgpu/element.hpp>
#include <sexpgpu/graph.hpp>
#include <sexpgpu/plugin.hpp>

namespace {

using namespace sx;
using Tensor = std::vector<Element>;  // row-major
using Tensors = std::vector<Tensor>;
using Operands = std::vector<const Tensor*>;

// The position in a tensor of type `to` whose index on each axis is move(axis, index in `from`).
template <class Move>
int64_t moved(int64_t position, const sx_type& from, const sx_type& to, const Move& move) {
  std::array<int64_t, SX_MAX_RANK> index{};
  for (int axis = from.rank; axis-- > 0; position /= from.dims[axis])
    index[axis] = position % from.dims[axis];
  int64_t result = 0;
  for (int axis = 0; axis < to.rank; ++axis) result = result * to.dims[axis] + move(axis, index);
  return result;
}

// For a view or a reduction: where an element of one side lies on the other.
int64_t counterpart(const sx_node& node, int64_t position, const sx_type& from, const sx_type& to) {
  const int64_t* numbers = node.attributes;
  return moved(position, from, to, [&](int axis, const auto& index) {
    switch (node.op) {
      case SX_TRANSPOSE: return index[std::find(numbers, numbers + to.rank, axis) - numbers];
      case SX_SLICE:
      case SX_PAD: return index[axis] + numbers[axis];
      case SX_FLIP: return axis == numbers[0] ? to.dims[axis] - 1 - index[axis] : index[axis];
      default: return to.dims[axis] == 1 ? 0 : index[axis];
    }
  });
}

// The primitives in which each element of the result is worked out by itself.
Element element_at(int64_t i, const sx_node& node, const sx_type& from, const Operands& x) {
  const sx_type& to = node.type;
  if (is_pointwise(node.op)) {
    std::array<Element, 3> elements{};
    for (size_t j = 0; j < x.size(); ++j) elements[j] = (*x[j])[i];
    return pointwise_element(node, from.dtype, elements);
  }
  switch (node.op) {
    case SX_CONSTANT: return node.attributes[i];
    case SX_IOTA: return i;
    case SX_RESHAPE:
    case SX_CHECK: return (*x[0])[i];
    case SX_TRANSPOSE:
    case SX_BROADCAST:
    case SX_SLICE:
    case SX_FLIP: return (*x[0])[counterpart(node, i, to, from)];
    case SX_GATHER: {
      const int64_t width = std::ssize(*x[0]) / from.dims[0], id = (*x[1])[i / width];
      return id >= 0 && id < from.dims[0] ? (*x[0])[id * width + i % width] : 0;
    }
    case SX_MATMUL: {
      const int64_t m = to.dims[to.rank - 2], n = to.dims[to.rank - 1], k = from.dims[to.rank - 1];
      const Element *row = &(*x[0])[i / n * k], *column = &(*x[1])[i / (m * n) * k * n + i % n];
      double sum = 0;
      for (int64_t j = 0; j < k; ++j) sum += to_real(row[j]) * to_real(column[j * n]);
      return from_real(sum);
    }
    default: throw NodeError("plain does not know this primitive", &node);
  }
}

Tensor primitive(const sx_node& node, const Type& from, const Operands& x) {
  const Type to = node.type;
  Tensor y(to.count());
  const auto add = [&](int64_t i, Element term) {
    y[i] = arithmetic(SX_ADD, to.dtype, y[i], term);
  };
  const int64_t count = from.count();
  if (node.op == SX_PAD || node.op == SX_SUM) {
    for (int64_t i = 0; i < count; ++i) add(counterpart(node, i, from, to), (*x[0])[i]);
  } else if (node.op == SX_MAX) {
    std::ranges::fill(y, is_float(to.dtype) ? from_real(-HUGE_VAL) : INT64_MIN);
    for (int64_t i = 0; i < count; ++i) {
      Element& most = y[counterpart(node, i, from, to)];
      most = arithmetic(SX_MAXIMUM, to.dtype, most, (*x[0])[i]);
    }
  } else if (node.op == SX_CUMSUM) {
    y = *x[0];
    const int64_t axis = node.attributes[0], stride = strides_of(to.shape())[axis];
    for (int64_t i = 0; i < count; ++i) {
      if (i / stride % to.dims[axis] != 0) add(i, y[i - stride]);
    }
  } else if (node.op == SX_SCATTER_ADD) {
    y = *x[0];
    for (int64_t i = 0, width = count / to.dims[0]; i < std::ssize(*x[2]); ++i) {
      const int64_t id = (*x[1])[i / width];
      if (id >= 0 && id < to.dims[0]) add(id * width + i % width, (*x[2])[i]);
    }
  } else {
    for (int64_t i = 0; i < std::ssize(y); ++i) y[i] = element_at(i, node, from, x);
  }
  for (Element& element : y) element = narrow(element, to.dtype);
  return y;
}

// It keeps every value until the graph ends.
int64_t working_bytes(const sx_graph& graph) {
  int64_t bytes = 0;
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    bytes += node.subgraph_count != 0 ? working_bytes(*node.subgraphs[0])
                                      : Type(node.type).count() * int64_t{sizeof(Element)};
  }
  return bytes;
}

class Device {
 public:
  struct Executable {
    const sx_graph& graph;
    uint32_t state_count;
  };

  static void describe(const sx_device_options& /*options*/, const sx_program& program,
                       const sx_plan_visitor& visitor) {
    visitor.memory(visitor.context, working_bytes(*program.graph));
  }
  static void profile(const Executable& it, const sx_plan_visitor& visitor) {
    visitor.memory(visitor.context, working_bytes(it.graph));
  }

  explicit Device(const sx_device_options& /*options*/) {}

  static void* allocate(size_t bytes) { return new char[bytes]; }
  static void release(void* buffer) { delete[] static_cast<char*>(buffer); }
  static void upload(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }
  static void download(void* to, const void* from, size_t bytes) { std::memcpy(to, from, bytes); }

  static std::unique_ptr<Executable> compile(const sx_program& program) {
    return std::make_unique<Executable>(Executable{*program.graph, program.state_count});
  }

  void execute(const Executable& it, void* const* inputs, void* const* outputs) {
    Tensors given;
    for (Id i = 0; i < it.graph.input_count; ++i)
      given.push_back(load_elements(type_at(it.graph, i), inputs[i]));
    const Tensors results = run(it.graph, std::move(given), -1);
    // After a check has failed, the state stays as it was.
    for (size_t i = fault_.node != nullptr ? it.state_count : 0; i < results.size(); ++i)
      store_elements(type_at(it.graph, it.graph.outputs[i]).dtype, results[i], outputs[i]);
  }

  void synchronize(sx_fault& fault) const { fault = fault_; }

 private:
  // `turn` is that of the outermost loop, or -1.
  Tensors run(const sx_graph& graph, Tensors values, int64_t turn) {
    values.resize(graph.node_count);
    std::vector<Tensors> results(graph.node_count);  // of composites and loops
    const auto copies = [&](std::span<const Id> ids) {
      Tensors all;
      for (const Id id : ids) all.push_back(values[id]);
      return all;
    };
    for (Id id = graph.input_count; id < graph.node_count; ++id) {
      const sx_node& node = node_at(graph, id);
      if (node.op == SX_COMPOSITE) {
        results[id] = run(*node.subgraphs[0], copies(operands(node)), turn);
      } else if (node.op == SX_LOOP) {
        results[id] = loop(node, copies(operands(node)), turn);
      } else if (node.op == SX_RESULT) {
        values[id] = results[node.operands[0]][node.attributes[0]];
      } else {
        Operands x;
        for (const Id operand : operands(node)) x.push_back(&values[operand]);
        if (node.op == SX_CHECK) check(node, *x[0], *x[1], turn);
        values[id] = primitive(node, x.empty() ? Type() : type_at(graph, node.operands[0]), x);
      }
    }
    return copies(sx::outputs(graph));
  }

  Tensors loop(const sx_node& node, Tensors inputs, int64_t outer_turn) {
    const int64_t carried = node.attributes[1];
    Tensors results(node.subgraphs[0]->output_count);
    inputs.insert(inputs.begin(), Tensor{0});
    for (int64_t turn = 0; turn < node.attributes[0]; inputs[0] = {++turn}) {
      const Tensors next = run(*node.subgraphs[0], inputs, outer_turn < 0 ? turn : outer_turn);
      for (int64_t i = 0; i < std::ssize(next); ++i) {
        if (i < carried) {
          results[i] = inputs[i + 1] = next[i];
        } else {
          results[i].insert(results[i].end(), next[i].begin(), next[i].end());
        }
      }
    }
    return results;
  }

  void check(const sx_node& node, const Tensor& x, const Tensor& ok, int64_t turn) {
    const int64_t i = std::ranges::find(ok, 0) - ok.begin();
    if (i == std::ssize(ok) || fault_.node != nullptr) return;
    fault_ = {sizeof fault_, &node, std::max<int64_t>(turn, 0), i,
              to_number(x[i], node.type.dtype)};
  }

  sx_fault fault_{sizeof(sx_fault), nullptr, 0, 0, 0};
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error,
                   [](sx::Plugin& plugin) { plugin.add(sx::make_backend<Device>("plain")); });
}
