// Exceptions inside a plugin become statuses at its edge.
#pragma once

#include <sexpgpu/abi.h>

#include <new>
#include <stdexcept>
#include <string>

namespace sx {

// A failure that one node of a graph is to blame for.
struct NodeError : std::runtime_error {
  NodeError(const std::string& message, const sx_node* at) : runtime_error(message), node(at) {}
  const sx_node* node;
};

template <class Action>
sx_status guarded(const sx_error* error, const Action& action) noexcept {
  try {
    action();
    return SX_OK;
  } catch (const NodeError& failure) {
    error->report(error->context, failure.what(), failure.node);
  } catch (const std::bad_alloc&) {
    error->report(error->context, "out of memory", nullptr);
  } catch (const std::exception& failure) {
    error->report(error->context, failure.what(), nullptr);
  } catch (...) {
    error->report(error->context, "unknown exception", nullptr);
  }
  return SX_FAILED;
}

}  // namespace sx
