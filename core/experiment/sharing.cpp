#include "core/experiment/sharing.hpp"

#include <fmt/core.h>

#include <cmath>
#include <set>

#include "core/ir/dependents.hpp"

namespace sx::experiment {
namespace {

using ir::Ids;

bool has(const Ids& ids, Id id) { return std::ranges::count(ids, id) != 0; }

std::set<Id> affected(const ir::Builder& builder, const Ids& outputs, const Ids& sources) {
  std::set<Id> all(sources.begin(), sources.end());
  for (const Id id : ir::dependents(builder, outputs, sources)) all.insert(id);
  return all;
}

class Splitter {
 public:
  explicit Splitter(const Traced& traced)
      : traced_(traced),
        trace_(traced.interpreter.trace),
        piece_(traced.training.piece),
        buffers_(traced.updated_buffers) {
    builder_.set_origin(traced.file.objective.origin);
    Ids all = piece_.inputs;
    all.push_back(trace_.turn);
    all.insert(all.end(), buffers_.begin(), buffers_.end());
    for (const Id id : all) {
      if (!own_.try_emplace(id, builder_.size()).second) continue;
      builder_.input(trace_.builder.type(id));
      inputs_.push_back(id);
      if (has(buffers_, id)) continue;
      (id == trace_.turn || has(traced.training.fields, id) ? of_batch_ : lasting_).push_back(id);
    }
  }

  SharedTraining run() {
    Ids terms = builder_.call(*piece_.graph, own(piece_.inputs));
    const Ids next(terms.end() - std::ssize(buffers_), terms.end());
    terms.resize(terms.size() - buffers_.size());
    for (const Id input : builder_.inputs_of(terms)) {
      if (has(own(buffers_), input))
        refuse(fmt::format("each reads {}, which the one before has updated",
                           traced_.input_names.at(inputs_[input])));
    }

    const Ids pooled = pooled_for(next);
    const Id turn = own_.at(trace_.turn);
    Ids tables, rows;
    for (const Id value : pooled) {
      const Type type = builder_.type(value);
      if (type.dtype == SX_I32 || type.dtype == SX_I64)
        refuse("they give a buffer's update integers, and not floats");
      Shape shape = type.shape();
      shape.insert(shape.begin(), traced_.file.settings.microbatches);
      terms.push_back(builder_.scatter_add(builder_.full({SX_F32, shape}, 0), turn,
                                           builder_.cast(value, SX_F32)));
      tables.push_back(builder_.input({SX_F32, shape}));
      rows.push_back(builder_.cast(builder_.gather(tables.back(), turn), type.dtype));
    }
    return {{piece_.name, builder_.extract(own(inputs_), terms), inputs_},
            updates(ir::substitute(builder_, next, pooled, rows), tables)};
  }

 private:
  Ids own(const Ids& ids) const { return ir::renumber(ids, own_); }

  [[noreturn]] void refuse(const std::string& reason) const {
    throw Error("ranks cannot share out these microbatches: " + reason, traced_.file.model.origin);
  }

  // The values of the batch alone that meet a buffer.
  Ids pooled_for(const Ids& next) const {
    const std::set<Id> from_buffers = affected(builder_, next, own(buffers_));
    const std::set<Id> from_batch = affected(builder_, next, own(of_batch_));
    std::set<Id> met(next.begin(), next.end());
    for (const Id id : from_buffers) {
      for (const Id operand : operands(builder_.node(id))) met.insert(operand);
    }
    std::erase_if(met,
                  [&](Id id) { return from_buffers.contains(id) || !from_batch.contains(id); });
    return {met.begin(), met.end()};
  }

  Piece updates(const Ids& next, const Ids& tables) {
    Ids read = buffers_;
    read.insert(read.end(), lasting_.begin(), lasting_.end());
    Ids inputs = own(read);
    inputs.insert(inputs.end(), tables.begin(), tables.end());
    Ids body_inputs = inputs;
    body_inputs.insert(body_inputs.begin(), own_.at(trace_.turn));
    const Ids last =
        builder_.loop(traced_.file.settings.microbatches, builder_.extract(body_inputs, next),
                      own(buffers_), {inputs.begin() + std::ssize(buffers_), inputs.end()});
    return {"buffers", builder_.extract(inputs, last), read};
  }

  const Traced& traced_;
  const lang::Trace& trace_;
  const Piece& piece_;
  ir::Builder builder_;
  std::unordered_map<Id, Id> own_;  // this builder's input for each of the trace's
  // The trace's inputs by kind, then all of them in this builder's order.
  Ids buffers_, of_batch_, lasting_, inputs_;
};

}  // namespace

void expect_even_split(const RunFile& file, int64_t ranks) {
  const int64_t microbatches = file.settings.microbatches;
  if (microbatches % ranks == 0) return;
  // Batches no larger than they were, and the same records in a step if that can be.
  const int64_t batch = file.train_loader.batch_size;
  const int64_t records = batch * microbatches;
  const bool can_keep = records % ranks == 0;
  const double each = double(records) / double(ranks);
  const double batches = each / double(batch);
  auto turns = int64_t(can_keep ? std::ceil(batches) : std::max(1.0, std::round(batches)));
  while (can_keep && records / ranks % turns != 0) ++turns;
  const int64_t size = std::clamp<int64_t>(std::llround(each / double(turns)), 1, batch);
  throw Error(fmt::format("{} ranks cannot share :microbatches {} evenly\n"
                          "  :batch-size {} with :microbatches {} would do, and {}",
                          ranks, microbatches, size, turns * ranks,
                          can_keep ? fmt::format("keeps a step's {} records", records)
                                   : fmt::format("makes a step {} records, not {}",
                                                 size * turns * ranks, records)),
              file.train_loader.origin);
}

SharedTraining share_training(const Traced& traced) {
  if (traced.updated_buffers.empty()) return {traced.training.piece};
  return Splitter(traced).run();
}

}  // namespace sx::experiment
