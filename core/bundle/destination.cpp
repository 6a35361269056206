#include "core/bundle/destination.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "core/base/error.hpp"

namespace sx::bundle {
namespace {

const fs::path staging_place = ".sexpgpu-staging";
const fs::path kept_place = "edited";

bool is_taken(const fs::path& path) { return exists(fs::symlink_status(path)); }

}  // namespace

Destination::Destination(fs::path folder, const Contents& contents)
    : folder_(std::move(folder)), staging_(folder_ / staging_place), is_new_(!is_taken(folder_)) {
  if (!is_new_) {
    const std::optional<Seals> seals = is_directory(folder_) ? read_seals(folder_) : std::nullopt;
    const auto is_staging = [](const fs::path& it) { return it.filename() == staging_place; };
    if (!seals && !(is_directory(folder_) &&
                    std::ranges::all_of(fs::directory_iterator(folder_), is_staging))) {
      throw Error(fmt::format("{} is neither a bundle nor an empty folder; choose another -o",
                              folder_.string()));
    }
    earlier_ = seals.value_or(Seals{});
    const fs::path real_folder = canonical(folder_);
    for (const auto& [place, source] : contents.files) {
      if (is_within(canonical(source), real_folder)) {
        throw Error(fmt::format("cannot bundle {} into the folder that holds it; choose another -o",
                                source.string()));
      }
      check_place(place);
    }
    for (const auto& entry : earlier_) check_place(entry.first);
    check_place(launcher_place);
  }
  fs::remove_all(staging_);
  fs::create_directories(staging_);
}

Destination::~Destination() {
  std::error_code ignored;
  fs::remove_all(staging_, ignored);
  if (is_new_) fs::remove(folder_, ignored);  // only if it is empty
}

// Through a link, we would be writing to and deleting from somebody else's folder.
void Destination::check_place(const fs::path& place) const {
  for (fs::path part = place; !part.empty(); part = part.parent_path()) {
    const fs::file_status status = fs::symlink_status(folder_ / part);
    const bool is_ours = is_regular_file(status) && earlier_.contains(part);
    if (!exists(status) || is_ours || (part != place && is_directory(status))) continue;
    throw Error(
        fmt::format("{} is in the way and is not the bundle's own; move it, or choose "
                    "another -o",
                    (folder_ / part).string()));
  }
}

fs::path Destination::keep(const fs::path& place) const {
  fs::path aside = folder_ / kept_place / place;
  while (is_taken(aside)) aside += "~";
  fs::create_directories(aside.parent_path());
  fs::rename(folder_ / place, aside);
  return aside;
}

// The manifest changes between the old files' going and the new ones' coming, so that wherever
// this stops, the next bundle knows every file as its own.
std::vector<fs::path> Destination::commit(const Contents& contents, const Seals& seals) {
  std::vector<fs::path> kept;
  for (const auto& [place, seal] : earlier_) {
    const fs::path path = folder_ / place;
    const bool is_code = place == binary_place || is_within(place, libraries_place);
    if (!is_code && exists(path) && seal_of(path) != seal) kept.push_back(keep(place));
    fs::remove(path);
    std::error_code not_empty;
    for (fs::path inner = place.parent_path(); !inner.empty(); inner = inner.parent_path())
      fs::remove(folder_ / inner, not_empty);
  }
  fs::rename(staging_ / manifest_place, folder_ / manifest_place);
  for (const auto& entry : seals) {
    fs::create_directories((folder_ / entry.first).parent_path());
    fs::rename(staging_ / entry.first, folder_ / entry.first);
  }
  for (const fs::path& place : contents.folders) fs::create_directories(folder_ / place);
  return kept;
}

}  // namespace sx::bundle
