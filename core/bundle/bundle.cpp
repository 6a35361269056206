#include "core/bundle/bundle.hpp"

#include <fmt/core.h>

#include "core/base/text.hpp"
#include "core/bundle/destination.hpp"
#include "core/bundle/inputs.hpp"
#include "core/bundle/launcher.hpp"
#include "core/bundle/libraries.hpp"
#include "core/bundle/shell.hpp"
#include "core/host/device.hpp"
#include "core/host/library.hpp"
#include "core/host/plugins.hpp"
#include "core/ir/builder.hpp"
#include "core/weights/stored_weights.hpp"
#include "support/file.hpp"

namespace sx::bundle {
namespace {

// Those installed with it or, where it stands alone, ours.
fs::path plugins_of(const fs::path& binary) {
  const fs::path theirs = host::plugin_folder_of(fs::canonical(binary));
  return is_directory(theirs) ? theirs : host::plugin_folder_of(host::executable_path());
}

// The way there from the working directory, with no link in it but the file itself.
fs::path relative_way(const fs::path& file) {
  return (fs::relative(fs::absolute(file).parent_path()) / file.filename()).lexically_normal();
}

// What the run would refuse, on a machine that may cost money by then.
void check_weights(const experiment::Experiment& experiment, const Options& options) {
  const experiment::Settings& settings = experiment.settings();
  if (const auto& file = options.weights ? options.weights : settings.weights) {
    const weights::StoredWeights matched(*file, experiment, settings.partial);
  }
}

// Only a back end knows what may follow its name's colon, and it needs no device to plan nothing.
std::string checked_backend(const std::string& device, host::Plugins& plugins) {
  const auto [name, target] = split_at_colon(device);
  host::describe(plugins.backend(name), {.target = target}, *ir::Builder().extract({}, {}), 0);
  return name;
}

Result gather(const Options& options) {
  Result result;
  Contents& contents = result.contents;
  const fs::path binary = options.binary.value_or(host::executable_path());
  contents.add(binary_place, binary);
  add_libraries(contents, binary, options.with_nvidia);

  host::Plugins plugins(options.plugin_folders, plugins_of(binary));
  for (const std::string& name : options.plugins) plugins.load(name);
  const fs::path file = relative_way(options.file);
  const experiment::Experiment experiment(file, options.overrides, plugins);
  check_weights(experiment, options);
  add_inputs(contents, file, experiment, plugins, options);

  // The device and the sinks are chosen on the other machine.
  result.devices = options.device ? std::vector{checked_backend(*options.device, plugins)}
                                  : plugins.backend_names();
  for (const std::string& name : result.devices) plugins.backend(name);
  for (const std::string& name : plugins.sink_names()) plugins.sink(name);
  for (const auto& [place, path] : plugins.files()) {
    contents.add(plugins_place / place, path);
    if (path.extension() == ".so") add_libraries(contents, path, options.with_nvidia);
  }
  // Not loaded, and without their libraries, since MPI must be the launcher's own.
  for (const std::string& name : result.devices) {
    const fs::path place = "collectives/" + name + ".so";
    const auto folder = std::ranges::find_if(
        plugins.folders(), [&](const fs::path& it) { return exists(it / place); });
    if (folder != plugins.folders().end()) contents.add(plugins_place / place, *folder / place);
  }
  if (options.with_nvidia) add_nvidia_libraries(contents);
  return result;
}

void write(const fs::path& path, const std::string& text) {
  support::File(path, O_WRONLY | O_CREAT).write(text);
}

}  // namespace

Result make(const Options& options) {
  Result result = gather(options);
  const Contents& contents = result.contents;
  Destination destination(options.folder, contents);
  const fs::path& staging = destination.staging();

  Seals seals;
  for (const auto& [place, source] : contents.files) {
    fs::create_directories((staging / place).parent_path());
    fs::copy_file(source, staging / place);
    seals[place] = seal_of(staging / place);
  }
  write(staging / launcher_place, launcher(contents, options));
  seals[launcher_place] = seal_of(staging / launcher_place);
  for (const fs::path& place : {launcher_place, binary_place}) {
    fs::permissions(staging / place,
                    fs::perms::owner_exec | fs::perms::group_exec | fs::perms::others_exec,
                    fs::perm_options::add);
  }

  const std::string version = output_of(rehearsal(contents, options, staging),
                                        "the packed executable cannot check the experiment");
  write(staging / manifest_place,
        manifest_text(contents, options.overrides, version.substr(version.rfind(' ') + 1), seals));
  result.kept = destination.commit(contents, seals);
  for (const auto& entry : seals) result.bytes += entry.second.bytes;
  return result;
}

}  // namespace sx::bundle
