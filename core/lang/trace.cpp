#include "core/lang/trace.hpp"

#include "core/lang/expect.hpp"

namespace sx::lang {
namespace {

Type scalar() { return {SX_I64, {}}; }

// FNV-1a: fixed for good, since first values depend on it.
uint64_t hash(std::string_view text) {
  uint64_t bits = 0xcbf29ce484222325;
  for (const unsigned char byte : text) bits = (bits ^ byte) * 0x100000001b3;
  return bits;
}

}  // namespace

Trace::Trace()
    : seed(builder.input(scalar())),
      step(builder.input(scalar())),
      turn(builder.input(scalar())),
      total_steps(builder.input(scalar())) {
  late_constants[total_steps] = 0;
}

void Trace::begin(Phase phase, int64_t records) {
  phase_ = phase;
  records_ = records;
  draws_ = 0;
  step_means.clear();
  updated_buffers.clear();
}

Id Trace::draw(const Shape& shape) {
  const auto integer = [&](int64_t value) { return builder.integers(scalar(), {value}); };
  const int64_t ordinal = (int64_t(phase_) << 32) + draws_++;
  const Type type(SX_I64, shape);

  Id key = 0;
  if (phase_ == Phase::definitions) {
    const Id stream = builder.input(scalar());
    late_constants[stream] = ordinal;
    stream_is_named_[stream] = false;
    key = builder.pointwise(SX_RANDOM, {seed, stream});
  } else {
    key = builder.pointwise(SX_RANDOM, {seed, integer(ordinal)});
    key = builder.pointwise(SX_RANDOM, {key, step});
  }

  // Counting on from the earlier microbatches gives a record the same draws however the step is
  // split.
  Id earlier = phase_ == Phase::training ? turn : integer(0);
  int64_t in_batch = type.count();
  for (const Index& index : indices) {
    const Id position = builder.cast(index.input, SX_I64);
    if (index.is_turn) {
      key = builder.pointwise(SX_RANDOM, {key, position});
    } else {
      earlier = builder.pointwise(SX_MUL, {earlier, integer(index.count)});
      earlier = builder.pointwise(SX_ADD, {earlier, position});
      in_batch = product(checked({index.count, in_batch}));
    }
  }
  Id offset = builder.pointwise(SX_MUL, {earlier, integer(type.count())});
  if (phase_ == Phase::evaluation) {  // whose last batch may be short, so it counts in records
    const Id in_record = integer((in_batch + records_ - 1) / records_);
    offset = builder.pointwise(SX_ADD, {offset, builder.pointwise(SX_MUL, {turn, in_record})});
  }
  const Id counter =
      builder.pointwise(SX_ADD, {builder.iota(type), builder.broadcast(offset, shape)});
  return builder.pointwise(SX_RANDOM, {builder.broadcast(key, shape), counter});
}

void Trace::name_streams(Id value, std::string_view path) {
  uint64_t stream = hash(path);
  for (const Id input : builder.inputs_of({value})) {
    const auto found = stream_is_named_.find(input);
    if (found == stream_is_named_.end() || found->second) continue;
    found->second = true;
    late_constants[input] = int64_t(stream++);
  }
}

}  // namespace sx::lang
