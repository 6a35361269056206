#include "core/host/packs.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <sexpgpu/pack.hpp>

#include "core/host/call.hpp"
#include "core/host/guards.hpp"
#include "core/host/trial.hpp"

namespace sx::host {
namespace {

std::string operator_of(const sx_node& node) { return node.op == SX_MATMUL ? "matmul" : node.name; }

bool lists(const sx_pack& pack, const std::string& name) {
  for (const char* const* listed = pack.operators; *listed != nullptr; ++listed) {
    if (*listed == name) return true;
  }
  return false;
}

// "attention bf16[8 1024 12 64] ..."
std::string title(const sx_offer& offer) {
  const std::string name = operator_of(node_of(offer));
  std::string text = name.substr(name.rfind(':') + 1);
  for (const sx_layout& operand : operands(offer).first(std::min(offer.operand_count, 2U)))
    text += " " + to_string(operand.type);
  return text;
}

std::string layouts_text(std::span<const sx_layout> layouts) {
  std::string text;
  for (const sx_layout& it : layouts)
    text += to_string(it.type) + (it.is_unread != 0 ? "" : to_string(strides_of(it)));
  return text;
}

void copy_choices(std::span<const sx_layout> from, sx_layout* to) {
  for (size_t i = 0; i < from.size(); ++i) {
    std::ranges::copy(from[i].strides, to[i].strides);
    to[i].is_unread = from[i].is_unread;
  }
}

std::string for_another_device(const std::string& name, const sx_pack& pack,
                               std::string_view device) {
  return fmt::format("{} cannot run on {}: its kernel, from {}, is for {} only", name, device,
                     pack.name, pack.device);
}

void expect_kernel(const Backend& backend, const sx_node& node) {
  std::string problem = fmt::format("no plugin offers the kernel {}", node.name);
  for (const sx_pack* pack : backend.packs) {
    if (!lists(*pack, node.name)) continue;
    if (std::string_view(pack->device) == backend.table->name) return;
    problem = for_another_device(node.name, *pack, backend.table->name);
  }
  throw Error(problem, node.origin);
}

}  // namespace

void expect_kernels(const Backend& backend, const sx_graph& graph) {
  for (Id id = 0; id < graph.node_count; ++id) {
    const sx_node& node = node_at(graph, id);
    const bool is_collective = std::string_view(node.name).starts_with(SX_COLLECTIVE_PREFIX);
    if (is_native(node) && !is_collective) expect_kernel(backend, node);
    if (node.subgraph_count != 0) expect_kernels(backend, *node.subgraphs[0]);
  }
}

Packs::Packs(Backend backend, DeviceOptions options, bool will_run)
    : backend_(std::move(backend)), options_(std::move(options)), will_run_(will_run) {}

void Packs::claim(const sx_offer& offer, sx_claim& claim) {
  const std::string name = operator_of(node_of(offer));
  const std::string_view device = backend_.table->name;
  const sx_pack* needed = nullptr;
  for (const sx_pack* pack : backend_.packs) {
    if (!lists(*pack, name)) continue;
    try {
      if (pack->device == device && ask(*pack, offer, claim)) return;
    } catch (const Error& failure) {
      throw Error(fmt::format("the kernel pack {} failed on {}: {}", pack->name, title(offer),
                              failure.what()));
    }
    const bool is_required = pack->is_required != 0 || is_native(node_of(offer));
    if (is_required && (needed == nullptr || pack->device == device)) needed = pack;
  }
  if (needed == nullptr) return;
  throw Error(needed->device == device
                  ? fmt::format("{} has no kernel for {}", needed->name, title(offer))
                  : for_another_device(name, *needed, device));
}

sx_status Packs::Claimed::run(sx_kernel* self, const sx_call* arguments, const sx_error* error) {
  const auto& claimed = *reinterpret_cast<const Claimed*>(self);
  const auto run_with = [&](const sx_call& it) {
    call(claimed.pack->run, claimed.kernel.get(), &it);
  };
  return guarded(error, [&] {
    if (claimed.guarded_result_bytes.empty()) return run_with(*arguments);
    run_between_guards(claimed.summary, *arguments, claimed.guarded_result_bytes,
                       claimed.workspace_bytes, run_with);
  });
}

// The pack works on copies of the layouts, so that one that declines leaves no trace.
bool Packs::ask(const sx_pack& pack, const sx_offer& offer, sx_claim& claim) {
  std::vector<sx_layout> own_operands(offer.operands, offer.operands + offer.operand_count);
  std::vector<sx_layout> own_results(offer.results, offer.results + offer.result_count);
  sx_offer own = offer;
  own.operands = own_operands.data();
  own.results = own_results.data();
  own.threads = options_.threads;
  own.will_run = will_run_;

  sx_terms terms{.size = sizeof terms, .summary = ""};
  sx_kernel* kernel = nullptr;
  call(pack.claim, &own, &terms, &kernel);
  if (kernel == nullptr) return false;
  if (terms.summary == nullptr) terms.summary = "";
  Claimed& kept =
      claimed_.emplace_back(Claimed{&pack,
                                    {kernel, pack.destroy},
                                    fmt::format("{}, by {}{}{}", title(offer), pack.name,
                                                *terms.summary ? ": " : "", terms.summary)});
  if (terms.workspace_bytes < 0) throw Error("it asked for a workspace of less than nothing");
  kept.workspace_bytes = terms.workspace_bytes;
  // Only there do kernels work on the host's memory.
  if (backend_.guards_kernels && std::string_view(pack.device) == "cpu") {
    for (const sx_layout& result : own_results)
      kept.guarded_result_bytes.push_back(Type(result.type).bytes());
  }

  const sx_claim made{sizeof made, kept.summary.c_str(), terms.workspace_bytes,
                      reinterpret_cast<sx_kernel*>(&kept), Claimed::run};
  const bool is_tried = will_run_ && terms.tolerance > 0 && !is_native(node_of(offer));
  const bool is_used = !is_tried || passes_trial(own, made, terms.tolerance);
  if (backend_.on_claim) backend_.on_claim(pack, is_used);
  if (!is_used) return false;
  copy_choices(own_operands, offer.operands);
  copy_choices(own_results, offer.results);
  claim = made;
  return true;
}

// Equal layers make equal kernels, of which only the first is tried.
bool Packs::passes_trial(const sx_offer& offer, const sx_claim& claim, double tolerance) const {
  static std::mutex mutex;
  static std::map<std::string, bool> verdicts;
  const std::scoped_lock lock(mutex);
  const auto [verdict, is_new] = verdicts.try_emplace(
      fmt::format("{}:{} {} {} {}", backend_.table->name, options_.target, claim.summary,
                  layouts_text(operands(offer)), layouts_text(results(offer))),
      false);
  if (!is_new) return verdict->second;

  std::string objection;
  try {
    const double error = trial_error(*backend_.table, options_, offer, claim);
    if (error <= tolerance) return verdict->second = true;
    objection = fmt::format(
        "it differs from the definition by {:.3g} of the largest element, and may by {:.3g}", error,
        tolerance);
  } catch (const Error& failure) {
    objection = fmt::format("comparing it with the definition failed: {}", failure.what());
  }
  fmt::print(stderr, "warning: not using {}\n  {}\n", claim.summary, objection);
  return false;
}

}  // namespace sx::host
