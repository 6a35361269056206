#include "core/runs/run_folder.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include <charconv>

#include "core/base/error.hpp"

namespace sx::runs {
namespace {

namespace fs = std::filesystem;

constexpr const char* manifest_name = "run.json";
constexpr std::string_view checkpoint_prefix = "checkpoint-";
constexpr std::string_view aside_prefix = "previous-";

std::string checkpoint_name(int64_t step) {
  return fmt::format("{}{:08}.safetensors", checkpoint_prefix, step);
}

std::optional<int64_t> checkpoint_step(std::string_view name) {
  if (!name.starts_with(checkpoint_prefix)) return std::nullopt;
  int64_t step = 0;
  std::from_chars(name.data() + checkpoint_prefix.size(), name.data() + name.size(), step);
  return name == checkpoint_name(step) ? std::optional(step) : std::nullopt;
}

bool is_own(const std::string& name) {
  return name == manifest_name || name == "metrics.jsonl" || name == "model.safetensors" ||
         checkpoint_step(name);
}

bool is_half_written(const fs::path& file) {
  return file.extension() == ".partial" && is_own(file.stem());
}

std::vector<fs::path> entries(const fs::path& folder) {
  std::error_code absent;
  return {fs::directory_iterator(folder, absent), {}};
}

std::optional<Manifest> read_manifest(const fs::path& folder) {
  if (std::error_code absent; !is_regular_file(folder / manifest_name, absent)) return std::nullopt;
  return parse_manifest(support::MappedFile(folder / manifest_name).bytes());
}

std::vector<fs::path> create_folders(const fs::path& path) {
  std::vector<fs::path> created;
  std::error_code failure;
  for (fs::path it = path; it.has_relative_path() && !fs::exists(it, failure);
       it = it.parent_path()) {
    created.push_back(it);
  }
  support::create_folder(path);
  return created;
}

// Another run's checkpoint, say, lasts only until that run has two newer ones.
bool has_lost_its_weights(const Identity& now, const Identity& earlier) {
  std::error_code unknown;
  return now.weights.size() == 1 && earlier.weights.size() == 1 &&
         now.weights[0].path == earlier.weights[0].path &&
         !fs::exists(now.weights[0].path, unknown);
}

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw Error(fmt::format("{} {}; give --out a new or empty folder", path.string(), problem));
}

}  // namespace

fs::path new_run_path(const fs::path& experiment_file) {
  return fmt::format("runs/{}-{:%Y%m%d-%H%M%S}-{}", experiment_file.stem().string(),
                     fmt::localtime(std::time(nullptr)), ::getpid());
}

Unfinished find_unfinished(const Manifest& wanted) {
  const std::string prefix = fs::path(wanted.file).stem().string() + '-';
  std::vector<fs::path> folders = entries("runs");
  std::erase_if(folders, [&](const fs::path& folder) {
    const bool is_ours = ::access(folder.c_str(), W_OK) == 0;
    return !is_ours || !folder.filename().string().starts_with(prefix);
  });
  std::ranges::sort(folders, std::greater());
  Unfinished found;
  for (const fs::path& folder : folders) {
    const std::optional<Manifest> held = read_manifest(folder);
    if (!held || held->status == Status::finished || held->device != wanted.device) continue;
    if (held->last_step != wanted.last_step) continue;
    if (!support::File(folder, O_RDONLY | O_DIRECTORY).try_lock()) continue;
    Identity identity = wanted.identity;
    std::vector<std::string> lines = differences(identity, held->identity);
    if (lines.empty() && !has_lost_its_weights(identity, held->identity))
      lines = weight_differences(identity, held->identity);
    if (lines.empty()) return {folder};
    if (folder == folders[0]) found.other = fmt::format("{}: {}", folder.string(), lines[0]);
  }
  return found;
}

bool belongs_to_a_run(const fs::path& file) {
  std::error_code unresolved;
  const fs::path resolved = weakly_canonical(absolute(file), unresolved);
  return is_own(resolved.filename()) && read_manifest(resolved.parent_path());
}

RunFolder::RunFolder(fs::path path) : path_(std::move(path)) {
  if (std::error_code absent; is_directory(path_, absent)) lock();
}

RunFolder::~RunFolder() {
  if (!is_open_ || held_) return;
  std::error_code absent;
  if (const auto size = file_size(metrics_path(), absent); !absent && size > 0) return;
  fs::remove(metrics_path(), absent);
  fs::remove(path_ / manifest_name, absent);
  for (const fs::path& folder : created_) fs::remove(folder, absent);  // only if empty
}

void RunFolder::lock() {
  if (!lock_.emplace(path_, O_RDONLY | O_DIRECTORY).try_lock()) {
    refuse(path_, "is in use by another run");
  }
  held_ = read_manifest(path_);
  if (held_) return;
  for (const fs::path& entry : entries(path_)) {
    if (is_half_written(entry) || entry.filename().string().starts_with(aside_prefix)) continue;
    refuse(path_, exists(path_ / manifest_name) ? "holds a run.json that is damaged or not a run's"
                                                : "holds files that are not a run's");
  }
}

fs::path RunFolder::checkpoint_path(int64_t step) const { return path_ / checkpoint_name(step); }

std::vector<int64_t> RunFolder::checkpoints() const {
  std::vector<int64_t> steps;
  for (const fs::path& entry : entries(path_)) {
    if (const auto step = checkpoint_step(entry.filename().string())) steps.push_back(*step);
  }
  std::ranges::sort(steps, std::greater());
  return steps;
}

bool RunFolder::reserves(const fs::path& file) const {
  std::error_code unresolved;
  const fs::path resolved = weakly_canonical(absolute(file), unresolved);
  return is_own(resolved.filename()) &&
         resolved == weakly_canonical(absolute(path_ / resolved.filename()), unresolved);
}

void RunFolder::open() {
  if (!lock_) {
    created_ = create_folders(path_);
    lock();
    if (held_) refuse(path_, "has just been taken by another run");
  }
  is_open_ = true;
  for (const fs::path& entry : entries(path_)) {
    if (is_half_written(entry)) fs::remove(entry);
  }
}

fs::path RunFolder::set_aside() {
  fs::path aside;
  for (int number = 1; aside.empty() || !create_directory(aside); ++number) {
    aside = path_ / fmt::format("{}{}", aside_prefix, number);
  }
  // Copied, not moved, so that this is a run's folder at every moment.
  fs::copy(path_ / manifest_name, aside);
  for (const fs::path& entry : entries(path_)) {
    const std::string name = entry.filename();
    if (is_own(name) && name != manifest_name) fs::rename(entry, aside / name);
  }
  return aside;
}

void RunFolder::write(const Manifest& manifest) const {
  support::AtomicFile file(path_ / manifest_name);
  file.write(to_json(manifest));
  file.commit();
}

}  // namespace sx::runs
