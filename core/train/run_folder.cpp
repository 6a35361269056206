#include "core/train/run_folder.hpp"

#include <fmt/chrono.h>
#include <unistd.h>

#include "core/base/error.hpp"

namespace sx::train {
namespace {

namespace fs = std::filesystem;

std::vector<fs::path> create_folders(const fs::path& path) {
  std::vector<fs::path> created;
  std::error_code failure;
  for (fs::path it = path; it.has_relative_path() && !fs::exists(it, failure);
       it = it.parent_path()) {
    created.push_back(it);
  }
  fs::create_directories(path, failure);
  if (failure) throw std::system_error(failure, "cannot create the folder " + path.string());
  return created;
}

[[noreturn]] void refuse(const fs::path& path, std::string_view problem) {
  throw Error(fmt::format("{} {}; give --out a new or empty folder", path.string(), problem));
}

}  // namespace

fs::path new_run_path(const fs::path& experiment_file) {
  return fmt::format("runs/{}-{:%Y%m%d-%H%M%S}-{}", experiment_file.stem().string(),
                     fmt::localtime(std::time(nullptr)), ::getpid());
}

RunFolder::RunFolder(fs::path path, const Identity& identity)
    : path_(std::move(path)),
      created_(create_folders(path_)),
      lock_(path_, O_RDONLY | O_DIRECTORY) {
  if (!lock_.try_lock()) refuse(path_, "is in use by another run");
  if (!fs::is_empty(path_)) finished_ = result_of_same_run(identity);
}

RunFolder::~RunFolder() {
  std::error_code ignored;
  if (finished_ || fs::exists(metrics_path(), ignored) || fs::exists(weights_path(), ignored))
    return;
  fs::remove(manifest_path(), ignored);
  for (const fs::path& folder : created_) fs::remove(folder, ignored);  // only if empty
}

bool RunFolder::reserves(const fs::path& file) const {
  std::error_code unresolved;
  const fs::path resolved = fs::weakly_canonical(fs::absolute(file), unresolved);
  return resolved == fs::weakly_canonical(weights_path()) ||
         resolved == fs::weakly_canonical(manifest_path());
}

void RunFolder::write(const Manifest& manifest) const {
  support::AtomicFile file(manifest_path());
  file.write(to_json(manifest));
  file.commit();
}

Result RunFolder::result_of_same_run(const Identity& identity) const {
  std::optional<Manifest> held;
  if (fs::is_regular_file(manifest_path())) {
    held = parse_manifest(support::MappedFile(manifest_path()).bytes());
  }
  if (!held) refuse(path_, "holds files that are not a run's");
  if (held->status != Status::finished) refuse(path_, "holds a run that did not finish");

  std::vector<std::string> differences;
  for (const auto& [part, value] : identity) {
    if (held->identity[part] != value) differences.push_back(part);
  }
  if (!differences.empty()) {
    refuse(path_, fmt::format("holds a run that differs in its {}", fmt::join(differences, ", ")));
  }
  return held->result;
}

}  // namespace sx::train
