#include "core/bundle/inputs.hpp"

#include <algorithm>
#include <utility>

#include "core/data/glob.hpp"
#include "core/experiment/traced.hpp"
#include "core/host/plugins.hpp"

namespace sx::bundle {
namespace {

fs::path normal(const fs::path& path) { return (fs::current_path() / path).lexically_normal(); }

// A published model's settings, which the run compares with the experiment's.
std::optional<fs::path> config_beside(const fs::path& weights) {
  const fs::path config = weights.parent_path() / "config.json";
  return is_regular_file(config) ? std::optional(config) : std::nullopt;
}

bool has_wildcard(const fs::path& path) {
  return path.string().find_first_of("*?[") != std::string::npos;
}

// Paths are as the experiment spelt them: absolute only where it used an absolute name.
class Inputs {
 public:
  Inputs(const fs::path& file, host::Plugins& plugins, std::optional<int64_t> data_limit)
      : home_(file.parent_path()), plugins_(plugins), data_limit_(data_limit) {}

  void add(const fs::path& path) {
    carried_.push_back(path);
    is_rooted_ |= path.is_absolute();
    add_way_to(path);
  }

  void add(const data::TokenizerSpec& tokenizer) {
    plugins_.tokenizer(tokenizer.name);
    for (const fs::path path : tokenizer.files) add(path);
  }

  void add(const std::optional<data::TokenizerSpec>& tokenizer) {
    if (tokenizer) add(*tokenizer);
  }

  void add(const std::vector<data::SourceSpec>& sources) {
    for (const data::SourceSpec& source : sources) add(source);
  }

  void add(const data::SourceSpec& source) {
    const auto add_parts = [&](const auto& kind) {
      if constexpr (requires { kind.tokenizer; }) add(kind.tokenizer);
      if constexpr (requires { kind.sources; }) {
        add(kind.sources);
      } else if constexpr (requires { kind.source; }) {
        add(*kind.source);
      } else {
        add_data(kind, source.origin);
      }
    };
    std::visit(add_parts, source.kind);
  }

  // Under files/ lies the lowest folder that every path stays within.
  void place(Contents& contents, const fs::path& file) const {
    fs::path top = is_rooted_ ? "/" : normal(file).parent_path();
    for (const fs::path& folder : folders_) {
      while (!is_within(folder, top)) top = top.parent_path();
    }
    const auto place_of = [&](const fs::path& path) {
      return (files_place / normal(path).lexically_relative(top)).lexically_normal();
    };
    for (const fs::path& path : carried_) contents.add(place_of(path), path);
    for (const fs::path& folder : folders_) contents.folders.insert(place_of(folder));
    for (const auto& [folder, pattern] : left_out_)
      contents.left_out.push_back(pattern.is_absolute() ? pattern : place_of(folder / pattern));
    for (const auto& [folder, pattern] : patterns_) {
      contents.patterns.emplace(pattern.is_absolute() ? files_place : place_of(folder),
                                pattern.relative_path());
    }
    contents.experiment = place_of(file);
    contents.files_mirror_root = is_rooted_;
  }

 private:
  // A source goes whole or not at all: a pattern that matched only some would train on less.
  void add_data(const data::FilesSpec& files, const sx_origin* origin) {
    plugins_.encoding(files.encoding);
    if (data_limit_ != 0) {
      const std::vector<std::string> found = data::find_files(files, origin);
      uintmax_t bytes = 0;
      for (const fs::path path : found) bytes += is_regular_file(path) ? file_size(path) : 0;
      if (!data_limit_ || std::cmp_less_equal(bytes, *data_limit_)) {
        for (const fs::path path : found) add(path);
        for (const fs::path pattern : files.patterns) {
          if (has_wildcard(pattern)) patterns_.emplace_back(files.folder, pattern);
        }
        return;
      }
    }
    for (const fs::path pattern : files.patterns) {
      if (std::ranges::count(left_out_, std::pair(files.folder, pattern)) > 0) continue;
      left_out_.emplace_back(files.folder, pattern);
      if (pattern.is_relative()) add_way_to(files.folder / pattern);
    }
  }

  // "a/../b/x" can be opened only if a exists as well as b.
  void add_way_to(const fs::path& path) {
    const fs::path way = path.parent_path();
    const auto own = std::ranges::mismatch(way, home_).in1;
    fs::path folder;
    for (auto part = way.begin(); part != own; ++part) folder /= *part;
    for (auto part = own; part != way.end(); ++part) {
      folder /= *part;
      if (has_wildcard(*part) && !exists(folder)) return;
      folders_.insert(normal(folder));
    }
    folders_.insert(normal(folder));
  }

  fs::path home_;
  host::Plugins& plugins_;
  std::optional<int64_t> data_limit_;
  std::vector<fs::path> carried_;
  std::vector<std::pair<fs::path, fs::path>> patterns_, left_out_;  // folders and patterns
  std::set<fs::path> folders_;
  bool is_rooted_ = false;
};

}  // namespace

void add_inputs(Contents& contents, const fs::path& file, const experiment::Experiment& experiment,
                host::Plugins& plugins, const Options& options) {
  Inputs inputs(file, plugins, options.data_limit);
  inputs.add(file);
  for (const auto& [path, is_of_plugin] : experiment.traced().interpreter.modules.files()) {
    const auto folder = std::ranges::find_if(
        plugins.folders(), [&, &inner = path](const fs::path& it) { return is_within(inner, it); });
    if (is_of_plugin && folder != plugins.folders().end()) {
      contents.add(plugins_place / path.lexically_relative(*folder), path);
    } else {
      inputs.add(path);
    }
  }
  inputs.add(experiment.train_loader().sources);
  if (const auto& loader = experiment.eval_loader()) inputs.add(loader->sources);
  inputs.add(experiment.tokenizer());
  if (options.weights) {
    contents.weights = "weights" / options.weights->filename();
    contents.add(*contents.weights, *options.weights);
    if (const auto config = config_beside(*options.weights))
      contents.add("weights" / config->filename(), *config);
  } else if (const auto& weights = experiment.settings().weights) {
    inputs.add(*weights);
    if (const auto config = config_beside(*weights)) inputs.add(*config);
  }
  inputs.place(contents, file);
}

}  // namespace sx::bundle
