#include "core/lang/source.hpp"

#include <algorithm>
#include <deque>
#include <unordered_set>

#include "support/text.hpp"

namespace sx::lang {
namespace {

std::deque<Source>& sources() {
  static std::deque<Source> kept;
  return kept;
}

}  // namespace

std::vector<Source> files_of(Source source) {
  constexpr std::string_view marker = "\f; ";
  if (source.module.empty() || !source.text.starts_with(marker)) return {std::move(source)};
  std::vector<Source> files;
  for (std::string_view rest = source.text; !rest.empty();) {
    rest.remove_prefix(marker.size());
    const std::string_view page = rest.substr(0, rest.find(marker));
    const std::string_view name = page.substr(0, page.find('\n'));
    files.push_back({std::string(name), source.module, source.folder,
                     std::string(page.substr(std::min(name.size() + 1, page.size())))});
    rest.remove_prefix(page.size());
  }
  return files;
}

const Source& keep(Source source) {
  source.text = support::with_plain_line_ends(support::without_byte_order_mark(source.text));
  std::ranges::replace(source.text, '\r', '\n');
  return sources().emplace_back(std::move(source));
}

const sx_origin* keep(const sx_origin& origin) {
  static std::deque<sx_origin> kept;
  return &kept.emplace_back(origin);
}

const Source* source_of(const sx_origin& origin) {
  for (const Source& source : sources()) {
    if (source.file.c_str() == origin.file) return &source;
  }
  return nullptr;
}

Name intern(std::string_view text) {
  static std::unordered_set<std::string> names;
  return &*names.insert(std::string(text)).first;
}

}  // namespace sx::lang
