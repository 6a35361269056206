#include "core/data/pairs.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/data/fit.hpp"

namespace sx::data {
namespace {

class Pairs : public Source {
 public:
  Pairs(SourcePointer texts, const PairsSpec& spec, int32_t end_of_text,
        std::vector<FieldSpec> fields, const sx_origin* origin)
      : texts_(std::move(texts)),
        length_(size_t(spec.size)),
        truncates_(spec.truncate),
        end_of_text_(end_of_text),
        fields_(std::move(fields)),
        origin_(origin) {}

  bool can_seek() const override { return texts_->can_seek(); }
  int64_t size() override { return texts_->size(); }
  bool reorder(int64_t key) override { return texts_->reorder(key); }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    for (auto& text : parts_) text.clear();
    const Run run = texts_->read(first, 1, parts_);
    if (run.count == 0) return {};
    join(run.place);
    for (size_t i = 0; i < fields_.size(); ++i) {
      const FieldSpec& field = fields_[i];
      const int32_t* ids = field.column_or_name() == "labels" ? labels_.data() : tokens_.data();
      if (const auto misfit = append(field, true, SX_STORED_I32, ids, 1, length_, columns[i])) {
        throw Error(fmt::format("{}, field :{}: {}", to_string(run.place), field.name,
                                to_string(*misfit, field)),
                    field.origin);
      }
    }
    return run;
  }

 private:
  void join(const Place& place) {
    tokens_.clear();
    for (const auto& text : parts_) {
      const auto* ids = reinterpret_cast<const int32_t*>(text.data());
      tokens_.insert(tokens_.end(), ids, ids + text.size() / sizeof(int32_t));
    }
    tokens_.push_back(end_of_text_);
    if (tokens_.size() > length_ && !truncates_) {
      throw Error(fmt::format("{}: the pair has {} tokens with its end of text, but the :size is "
                              "{}; to cut it, give `pairs` `:truncate true`",
                              to_string(place), tokens_.size(), length_),
                  origin_);
    }
    labels_ = tokens_;
    std::fill_n(labels_.begin(), parts_[0].size() / sizeof(int32_t), ignored_label);
    tokens_.resize(length_, end_of_text_);
    labels_.resize(length_, ignored_label);
  }

  SourcePointer texts_;
  size_t length_;
  bool truncates_;
  int32_t end_of_text_;
  std::vector<FieldSpec> fields_;
  const sx_origin* origin_;
  Columns parts_{2};
  std::vector<int32_t> tokens_;
  std::vector<int32_t> labels_;
};

}  // namespace

SourcePointer pairs(SourcePointer texts, const PairsSpec& spec, int32_t end_of_text,
                    std::vector<FieldSpec> fields, const sx_origin* origin) {
  return std::make_unique<Pairs>(std::move(texts), spec, end_of_text, std::move(fields), origin);
}

}  // namespace sx::data
