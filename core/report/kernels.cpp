#include "core/report/kernels.hpp"

#include <fmt/format.h>

#include <map>
#include <set>

#include "core/lang/source.hpp"

namespace sx::report {
namespace {

// A line of the prelude, such as the one that defines `mean`, says less than the line that uses it.
// So does one inside a shared library, which nobody can open.
const sx_origin* telling_origin(const sx_origin* origin) {
  for (; origin->caller != nullptr; origin = origin->caller) {
    const lang::Source* source = lang::source_of(*origin);
    if (source == nullptr) break;
    if (source->module != "sexpgpu/prelude" && !source->file.ends_with(".so")) break;
  }
  return origin;
}

// "nn.sx:12,14 minimal.sx:16": the lines that recorded the kernel's nodes, the most telling first.
std::string source_lines(const host::Kernel& kernel) {
  std::vector<std::pair<std::string, std::set<uint32_t>>> files;
  for (const sx_origin* innermost : kernel.origins) {
    const sx_origin* origin = telling_origin(innermost);
    const std::string name = origin->file;
    auto file = std::ranges::find_if(files, [&](const auto& it) { return it.first == name; });
    if (file == files.end()) file = files.insert(file, {name, {}});
    file->second.insert(origin->line);
  }
  std::vector<std::string> parts;
  for (const auto& [name, lines] : files)
    parts.push_back(fmt::format("{}:{}", name, fmt::join(lines, ",")));
  return fmt::format("{}", fmt::join(parts, " "));
}

// "layers.sx:18 from run.sx:31": a library's line serves many layers, so its caller is named too.
std::string first_source_line(const host::Kernel& kernel) {
  if (kernel.origins.empty()) return "-";
  const sx_origin* origin = telling_origin(kernel.origins[0]);
  std::string place = fmt::format("{}:{}", origin->file, origin->line);
  for (const sx_origin* at = origin; origin->in_library != 0 && at->caller != nullptr;) {
    at = telling_origin(at->caller);
    if (std::string_view(at->file) != origin->file)
      return fmt::format("{} from {}:{}", place, at->file, at->line);
  }
  return place;
}

// Equal kernels, totalled over one step.
struct Total {
  std::string source;
  std::string summary;
  int64_t calls = 0;
  double flops = 0;
  double bytes = 0;
  double seconds = 0;
};

std::vector<Total> fold(const host::Plan& plan, int64_t steps) {
  std::vector<Total> rows;
  std::map<std::pair<std::string, std::string>, size_t> positions;
  for (const host::Kernel& kernel : plan.kernels) {
    const std::string source = first_source_line(kernel);
    const auto [entry, is_new] = positions.try_emplace({source, kernel.summary}, rows.size());
    if (is_new) rows.push_back({source, kernel.summary});
    Total& row = rows[entry->second];
    row.calls += kernel.calls;
    row.flops += kernel.flops * double(kernel.calls);
    row.bytes += kernel.bytes * double(kernel.calls);
    row.seconds += kernel.seconds / double(steps);
  }
  std::ranges::stable_sort(rows, std::greater(), &Total::seconds);
  return rows;
}

double ratio(double part, double whole) { return whole > 0 ? part / whole : 0; }

}  // namespace

std::string kernels_text(const host::Plan& plan) {
  std::string text;
  std::map<std::string_view, size_t> first_with_code;
  int64_t calls = 0;
  size_t number = 0;
  for (const host::Kernel& kernel : plan.kernels) {
    calls += kernel.calls;
    text += fmt::format("{:4}  {}", ++number, kernel.summary);
    text += kernel.calls > 1 ? fmt::format("  ({} times)\n", kernel.calls) : "\n";
    if (!kernel.origins.empty()) text += fmt::format("      {}\n", source_lines(kernel));
    if (kernel.code.empty()) continue;
    const auto [first, is_new] = first_with_code.try_emplace(kernel.code, number);
    text += is_new ? fmt::format("\n{}\n", kernel.code)
                   : fmt::format("      the same code as kernel {}\n", first->second);
  }
  return text + fmt::format("{} kernels, {} calls in a step, {} bytes of working memory\n",
                            plan.kernels.size(), calls, plan.working_bytes);
}

std::string profile_text(const host::Plan& plan, int64_t steps) {
  std::vector<Total> rows = fold(plan, steps);
  Total all{"", "all kernels"};
  size_t source_width = std::string_view("source").size();
  for (const Total& row : rows) {
    all.calls += row.calls;
    all.flops += row.flops;
    all.bytes += row.bytes;
    all.seconds += row.seconds;
    source_width = std::max(source_width, row.source.size());
  }
  rows.push_back(all);

  std::string text = fmt::format("{:>10} {:>6} {:>6} {:>8} {:>7}  {:{}}  kernel\n", "us/step",
                                 "share", "calls", "GFLOP/s", "GB/s", "source", source_width);
  for (const Total& row : rows) {
    text += fmt::format("{:10.1f} {:5.1f}% {:6} {:8.1f} {:7.1f}  {:{}}  {}\n", row.seconds * 1e6,
                        100 * ratio(row.seconds, all.seconds), row.calls,
                        ratio(row.flops, row.seconds) / 1e9, ratio(row.bytes, row.seconds) / 1e9,
                        row.source, source_width, row.summary);
  }
  return text;
}

}  // namespace sx::report
