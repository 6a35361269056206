#include "core/bundle/launcher.hpp"

#include <fmt/core.h>

#include "core/bundle/shell.hpp"

namespace sx::bundle {
namespace {

constexpr const char* launcher_format = R"sh(#!/bin/sh
# Trains this bundle's experiment. Arguments go to `sexpgpu run`.
set -eu
script=$0
if [ -L "$script" ]; then script=$(readlink -f -- "$script"); fi
case $script in /*) ;; *) script=./$script ;; esac
here=$(cd -P "${{script%/*}}/" && pwd)

if found=$(getconf GNU_LIBC_VERSION 2>/dev/null); then
  major=${{found#glibc }}
  minor=${{major#*.}}
  if [ $((${{major%%.*}} * 1000 + ${{minor%%.*}})) -lt $(({major} * 1000 + {minor})) ]; then
    echo "error: this bundle needs glibc {major}.{minor} or later, but this machine has $found" >&2
    echo "  run it in a newer container, or bundle a --binary that was built on an older system" >&2
    exit 1
  fi
fi

{environment}
if ! "$sexpgpu" verify "$here" >/dev/null; then
  echo "error: the bundle in $here is damaged, or cannot run on this machine" >&2
  exit 1
fi
exec "$sexpgpu" run {arguments} "$@"
)sh";

std::string inside(const fs::path& place) { return "\"$here\"/" + shell_word(place); }

// The loader expands $ORIGIN itself, so the bundle's path may even hold a colon.
std::string environment(const Contents& contents, const Options& options) {
  std::string text = fmt::format(
      "sexpgpu={}\nexport "
      "LD_LIBRARY_PATH=\"\\$ORIGIN/../{}${{LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}}\"\n",
      inside(binary_place), libraries_place.string());
  text += contents.files_mirror_root ? "export SEXPGPU_ROOT=" + inside(files_place) + "\n"
                                     : "unset SEXPGPU_ROOT\n";
  if (!options.device) return text;
  return text +
         "[ -n \"${SEXPGPU_DEVICE:-}\" ] || export SEXPGPU_DEVICE=" + shell_word(*options.device) +
         "\n";
}

std::string arguments(const Contents& contents, const Options& options) {
  std::string text = inside(contents.experiment) + " --plugin-path " + inside(plugins_place);
  for (const std::string& name : options.plugins) text += " \\\n  --plugin=" + shell_word(name);
  for (const std::string& value : options.overrides) text += " \\\n  --set=" + shell_word(value);
  return text;
}

}  // namespace

std::string launcher(const Contents& contents, const Options& options) {
  const std::string weights =
      contents.weights ? " \\\n  --weights " + inside(*contents.weights) : "";
  return fmt::format(launcher_format, fmt::arg("major", contents.glibc.at(0)),
                     fmt::arg("minor", contents.glibc.at(1)),
                     fmt::arg("environment", environment(contents, options)),
                     fmt::arg("arguments", arguments(contents, options) + weights));
}

std::string rehearsal(const Contents& contents, const Options& options, const fs::path& folder) {
  return fmt::format(
      "set -e\nunset SEXPGPU_PLUGIN_PATH\nhere={}\n{}\"$sexpgpu\" check {} >/dev/null\n"
      "\"$sexpgpu\" --version",
      shell_word(fs::absolute(folder)), environment(contents, options),
      arguments(contents, options));
}

}  // namespace sx::bundle
