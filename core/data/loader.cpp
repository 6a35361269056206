#include "core/data/loader.hpp"

#include <sstream>

#include "core/base/error.hpp"
#include "core/data/check.hpp"
#include "core/data/open.hpp"
#include "core/data/read_ahead.hpp"

namespace sx::data {

struct Loader::State {
  State(LoaderSpec checked, host::Plugins& plugins, int64_t seed)
      : spec(std::move(checked)),
        opener(spec, plugins),
        source(opener.open(seed)),
        known_size(source->can_seek() ? std::optional(source->size()) : std::nullopt),
        share(*source),
        reader(share, spec.fields) {}

  LoaderSpec spec;
  Opener opener;
  SourcePointer source;
  std::optional<int64_t> known_size;
  Share share;
  ReadAhead reader;
};

Loader::Loader(LoaderSpec spec, host::Plugins& plugins, int64_t seed) {
  check(spec);
  state_ = std::make_unique<State>(std::move(spec), plugins, seed);
}

Loader::~Loader() = default;

const LoaderSpec& Loader::spec() const { return state_->spec; }

const std::vector<std::string>& Loader::files() const { return state_->opener.files; }

std::optional<int64_t> Loader::known_size() const { return state_->known_size; }

int64_t Loader::size() {
  state_->reader.seek(state_->reader.position());
  return state_->source->size();
}

const Batch& Loader::next(int64_t count) { return state_->reader.next(count); }

void Loader::rewind() { state_->reader.seek(0); }

void Loader::take_share(const Deal& deal) {
  rewind();
  state_->share.deal = deal;
}

std::string Loader::position(std::optional<int64_t> records) {
  state_->reader.wait();
  std::ostringstream text;
  text << records.value_or(state_->reader.position() * state_->share.deal.ranks);
  state_->opener.atlas.save(text);
  return text.str();
}

void Loader::restore(const std::string& position) {
  state_->reader.wait();
  std::istringstream text(position);
  const int64_t record = read_count(text);
  state_->opener.atlas.restore(text);
  if (!text || !text.eof()) {
    throw Error("the saved position does not belong to this loader", spec().origin);
  }
  skip_to(record);
}

void Loader::skip_to(int64_t records) {
  state_->reader.wait();
  state_->reader.seek(records / state_->share.deal.ranks);
}

}  // namespace sx::data
