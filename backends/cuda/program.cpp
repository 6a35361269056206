#include "backends/cuda/program.hpp"

#include <utility>

#include "backends/common/arena.hpp"
#include "backends/common/describe.hpp"
#include "backends/cuda/codegen/blocks.hpp"
#include "backends/cuda/codegen/prelude.hpp"
#include "backends/cuda/plan/passes.hpp"

namespace sx::cuda {
namespace {

using namespace backend;

std::vector<Batch> rewrite(Plan& plan) {
  Jobs jobs;
  for (const Step& step : plan.steps)
    jobs.push_back({step, step.kind == Step::Kind::launch ? plan.kernels[step.kernel] : Kernel{}});
  align_rows(jobs, plan.buffers);
  jobs = split_products(jobs, plan.buffers);
  jobs = split_scatters(jobs, plan.buffers);
  return batch_sweeps(jobs, plan.buffers, plan.arena_bytes);
}

// Sources have their usage, but no code yet.
Program arrange(Plan common) {
  std::vector<Batch> batches = rewrite(common);
  Program program{std::move(common)};
  Plan& plan = program.plan;
  plan.kernels.clear();
  plan.steps.clear();

  std::map<std::pair<Kernel, int>, int> numbers;
  std::vector<size_t> open_loops;
  for (auto& [job, copies] : batches) {
    Step& step = plan.steps.emplace_back(job.step);
    if (step.kind == Step::Kind::loop_start) open_loops.push_back(plan.steps.size() - 1);
    if (step.kind == Step::Kind::loop_end) {
      step.start = open_loops.back();
      open_loops.pop_back();
    }
    if (step.kind != Step::Kind::launch) continue;

    const int arguments = int(step.buffers.size()) / copies;
    step.kernel = int(plan.kernels.size());
    if (!job.matmul)
      step.kernel = numbers.try_emplace({job.kernel, arguments}, step.kernel).first->second;
    if (step.kernel == std::ssize(plan.kernels)) {
      plan.kernels.push_back(job.kernel);
      job.matmul ? program.entries.emplace_back(*job.matmul)
                 : program.entries.emplace_back(Source{.usage = {arguments}});
    }
    auto* source = std::get_if<Source>(&program.entries[step.kernel]);
    if (source == nullptr) continue;
    source->usage.copies = std::max(source->usage.copies, copies);
    for (int copy = 0; copy < copies; ++copy) {
      job.step.buffers.assign(step.buffers.begin() + copy * arguments, step.buffers.end());
      for (const BufferId id : written_by(job))
        source->usage.changes_state |= plan.buffers[id].place == Buffer::Place::input;
    }
  }
  place_buffers(plan);
  return program;
}

std::string to_text(const Matmul& matmul) {
  const auto operand = [](const char* name, const Matrix& matrix) {
    return fmt::format("{}{}", name, matrix.is_transposed ? "^T" : "");
  };
  return fmt::format("cuBLASLt, {} = {} {} {}{}{}", name_of(matmul.result_dtype),
                     name_of(matmul.operand_dtype), operand("a", matmul.a), operand("b", matmul.b),
                     matmul.addend ? " + c" : "", matmul.bias ? " + bias" : "");
}

}  // namespace

int64_t Program::working_bytes() const {
  const auto is_matmul = [](const auto& entry) { return std::holds_alternative<Matmul>(entry); };
  return plan.arena_bytes + (std::ranges::any_of(entries, is_matmul) ? matmul_workspace_bytes : 0);
}

void Program::describe(const std::vector<double>& seconds, const sx_plan_visitor& visitor) const {
  std::vector<std::string> code;
  std::string preface = std::string(prelude) + '\n';
  for (size_t i = 0; visitor.wants_code != 0 && i < entries.size(); ++i) {
    const auto* source = std::get_if<Source>(&entries[i]);
    code.push_back(source != nullptr ? std::exchange(preface, "") + source->code : "");
  }
  std::vector<std::string> remarks;
  for (const Step& step : plan.steps) {
    std::string& remark = remarks.emplace_back();
    if (step.kind != Step::Kind::launch) continue;
    if (const auto* matmul = std::get_if<Matmul>(&entries[step.kernel])) {
      remark = ": " + to_text(*matmul);
    } else if (const auto copies =
                   step.buffers.size() / std::get<Source>(entries[step.kernel]).usage.arguments;
               copies > 1) {
      remark = fmt::format(", {} at once", copies);
    }
  }
  visitor.memory(visitor.context, working_bytes());
  describe_kernels(plan, code, seconds, visitor, remarks);
}

Program make_program(const sx_program& program) {
  const Target target{
      .choose_block = choose_block,
      .claims_attention = [](const sx_graph&, Id) { return false; },
      .products_only_add = true,
      .extra_bytes =
          [](const Plan& plan) { return arrange(plan).working_bytes() - plan.arena_bytes; },
  };
  Program result = arrange(make_plan(program, target));
  for (size_t i = 0; i < result.entries.size(); ++i) {
    if (auto* source = std::get_if<Source>(&result.entries[i]))
      *source = generate(result.plan.kernels[i], source->usage);
  }
  return result;
}

}  // namespace sx::cuda
