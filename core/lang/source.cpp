#include "core/lang/source.hpp"

#include <algorithm>
#include <deque>
#include <unordered_map>
#include <unordered_set>

#include "support/text.hpp"

namespace sx::lang {
namespace {

// By the address of each one's file name, which is what an origin holds.
std::unordered_map<const char*, const Source*>& sources() {
  static std::unordered_map<const char*, const Source*> by_file;
  return by_file;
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
  static std::deque<Source> kept;
  const Source& stored = kept.emplace_back(std::move(source));
  sources()[stored.file.c_str()] = &stored;
  return stored;
}

const sx_origin* keep(const sx_origin& origin) {
  static std::deque<sx_origin> kept;
  return &kept.emplace_back(origin);
}

const Source* source_of(const sx_origin& origin) {
  const auto found = sources().find(origin.file);
  return found == sources().end() ? nullptr : found->second;
}

Name intern(std::string_view text) {
  static std::unordered_set<std::string> names;
  return &*names.insert(std::string(text)).first;
}

}  // namespace sx::lang
