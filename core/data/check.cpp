#include "core/data/check.hpp"

#include <fmt/core.h>

#include "core/base/error.hpp"
#include "core/data/reader.hpp"

namespace sx::data {
namespace {

struct Checker {
  FieldSpec field;
  bool as_tokens = false;
  bool allows_mixture = false;

  void check(const SourceSpec& source) const {
    if (std::holds_alternative<MixtureSpec>(source.kind) && !allows_mixture) {
      throw Error(
          "a mixture must be the loader's only source, or a part of another mixture; cut or join "
          "its parts instead",
          source.origin);
    }
    std::visit(*this, source.kind);
  }

  void operator()(const FilesSpec& /*files*/) const {}
  void operator()(const PortionSpec& spec) const { Checker{field, as_tokens}.check(*spec.source); }
  void operator()(const TakeSpec& spec) const { Checker{field, as_tokens}.check(*spec.source); }

  void operator()(const WindowsSpec& spec) const {
    check_size(spec.size, "windows");
    Checker{field, true}.check(*spec.source);
  }

  void operator()(const PairsSpec& spec) const {
    check_column({"tokens", "labels"});
    check_size(spec.size, "pairs");
    for (const FieldSpec& text : spec.texts) Checker{text, true}.check(*spec.source);
  }

  void operator()(const ColumnsSpec& spec) const {
    check_column(spec.names);
    Checker{field.without_column(), as_tokens}.check(spec.source_of(field));
  }

  void operator()(const MixtureSpec& spec) const {
    for (const SourceSpec& part : spec.sources) check(part);
  }

  void check_size(int64_t size, std::string_view kind) const {
    if (as_tokens || field.type.shape() == Shape{size}) return;
    throw Error(fmt::format("field :{} has the :shape {}, but the {} have the :size {}", field.name,
                            sx::to_string(field.type.shape()), kind, size),
                field.origin);
  }

  void check_column(const std::vector<std::string>& names) const {
    if (std::ranges::count(names, field.column_or_name()) > 0) return;
    throw Error(
        fmt::format("field :{}: {}", field.name, missing_column(field.column_or_name(), names)),
        field.origin);
  }
};

}  // namespace

void check(const LoaderSpec& loader) {
  for (const SourceSpec& source : loader.sources) {
    for (const FieldSpec& field : loader.fields) {
      Checker{field, false, loader.sources.size() == 1}.check(source);
    }
  }
}

}  // namespace sx::data
