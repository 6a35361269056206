#include "core/data/columns.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"

namespace sx::data {
namespace {

class SideBySide : public Source {
 public:
  SideBySide(std::vector<SourcePointer> sources, std::vector<FieldSpec> fields,
             const sx_origin* origin)
      : sources_(std::move(sources)), fields_(std::move(fields)), origin_(origin) {
    // What a device can find wrong in a record is an id or a label, so its file gives the place.
    for (size_t i = 0; i < fields_.size(); ++i) {
      if (is_integer(fields_[i].type.dtype) &&
          (!is_integer(fields_[blamed_].type.dtype) ||
           fields_[i].type.count() <= fields_[blamed_].type.count())) {
        blamed_ = i;
      }
    }
    if (SideBySide::can_seek()) SideBySide::size();
  }

  bool can_seek() const override { return std::ranges::all_of(sources_, &Source::can_seek); }

  int64_t size() override {
    const int64_t size = sources_[0]->size();
    for (size_t i = 1; i < sources_.size(); ++i) {
      if (sources_[i]->size() == size) continue;
      throw Error(fmt::format("the column \"{}\" has {} records, but \"{}\" has {}",
                              fields_[0].column_or_name(), size, fields_[i].column_or_name(),
                              sources_[i]->size()),
                  origin_);
    }
    return size;
  }

  Run read(int64_t first, int64_t /*most*/, Columns& columns) override {
    Run result;
    for (size_t i = 0; i < sources_.size(); ++i) {
      one_[0].clear();
      const Run run = sources_[i]->read(first, 1, one_);
      if (run.count == 0) {
        size();  // throws unless all end here
        return {};
      }
      columns[i].insert(columns[i].end(), one_[0].begin(), one_[0].end());
      if (i == blamed_) result = run;
    }
    return result;
  }

 private:
  std::vector<SourcePointer> sources_;
  std::vector<FieldSpec> fields_;
  const sx_origin* origin_;
  size_t blamed_ = 0;
  Columns one_{1};
};

}  // namespace

SourcePointer side_by_side(std::vector<SourcePointer> sources, std::vector<FieldSpec> fields,
                           const sx_origin* origin) {
  return std::make_unique<SideBySide>(std::move(sources), std::move(fields), origin);
}

}  // namespace sx::data
