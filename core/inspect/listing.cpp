#include "core/inspect/listing.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>

#include "core/base/error.hpp"

namespace sx::inspect {
namespace {

namespace fs = std::filesystem;

constexpr unsigned seconds_to_load = 20;

std::string contents(const host::Offers& offers) {
  std::vector<std::string> parts;
  for (const auto& it : offers.modules) {
    const size_t count = it.functions.size();
    parts.push_back(fmt::format("module {}", it.name));
    if (count > 0)
      parts.back() += fmt::format(" with {} native function{}", count, count > 1 ? "s" : "");
  }
  for (const auto& it : offers.backends) parts.push_back(fmt::format("device {}", it.name));
  for (const auto& it : offers.encodings) parts.push_back(fmt::format("encoding {}", it.name));
  for (const auto& it : offers.sinks) parts.push_back(fmt::format("sink {}", it.name));
  for (const auto& it : offers.tokenizers) parts.push_back(fmt::format("tokenizer {}", it.name));
  for (const auto& it : offers.collectives) parts.push_back(fmt::format("collective {}", it.name));
  for (const auto& it : offers.packs) {
    parts.push_back(fmt::format("kernel pack {} for {}:", it.name, it.device));
    for (const char* const* name = it.operators; *name != nullptr; ++name)
      parts.back() += fmt::format(" {}", *name);
  }
  if (parts.empty()) parts.emplace_back("nothing");
  return fmt::format("ABI {}.{}  {}", offers.abi_major, offers.abi_minor, fmt::join(parts, "; "));
}

// The answer comes last, whatever the plugin prints before it.
[[noreturn]] void describe_and_exit(host::Plugins& plugins, const std::string& name) {
  alarm(seconds_to_load);
  try {
    fmt::print(stderr, "\n{}", contents(*plugins.load(name)));
  } catch (const Error& failure) {
    fmt::print(stderr, "\nerror: {}", failure.what());
  }
  _exit(0);
}

std::string describe_apart(host::Plugins& plugins, const std::string& name) {
  const std::unique_ptr<FILE, int (*)(FILE*)> answer(std::tmpfile(), std::fclose);
  const pid_t child = answer ? fork() : -1;
  if (child < 0) throw std::system_error(errno, std::generic_category(), "cannot start a process");
  if (child == 0) {
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) dup2(fileno(answer.get()), stream);
    describe_and_exit(plugins, name);
  }
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
    return fmt::format("error: it did not load in {} seconds", seconds_to_load);

  std::fseek(answer.get(), 0, SEEK_SET);
  std::string text;
  for (int byte = 0; (byte = std::fgetc(answer.get())) != EOF;) text += char(byte);
  if (text.ends_with('\n')) text.pop_back();
  if (const size_t error = text.rfind("error: "); error != std::string::npos)
    return text.substr(error);
  text.erase(0, text.rfind('\n') + 1);
  return text.starts_with("ABI ") ? text : "error: it ended the process while loading";
}

// `used` has the file that each name so far stands for.
std::string about(host::Plugins& plugins, const host::PluginFile& file,
                  std::map<std::string, fs::path>& used) {
  const auto& [name, path] = file;
  if (std::error_code error; !fs::is_regular_file(path, error)) {
    if (!fs::is_symlink(path, error)) return "error: it is not a file";
    return fmt::format("error: it links to {}, where there is no file",
                       fs::read_symlink(path).string());
  }
  const auto [first, is_first] = used.emplace(name, path);
  if (!is_first) return "hidden by " + first->second.string();
  if (path.extension() == ".sx") return "source   module " + name;
  return name.starts_with("foreign/") ? "a library for foreign calls"
                                      : describe_apart(plugins, name);
}

}  // namespace

std::string listing(host::Plugins& plugins) {
  const std::vector<host::PluginFile> files = plugins.all_files();
  size_t width = 0;
  for (const auto& file : files) width = std::max(width, file.name.size() + std::strlen(".so"));

  std::string text;
  std::string last_folder;
  std::map<std::string, fs::path> used;
  for (const host::PluginFile& file : files) {
    const auto& [name, path] = file;
    const std::string inner = name + path.extension().string();
    const std::string folder = path.string().substr(0, path.string().size() - inner.size());
    if (folder != last_folder) text += (last_folder = folder) + '\n';
    text += fmt::format("  {:{}}  {}\n", inner, width, about(plugins, file, used));
  }
  return text;
}

}  // namespace sx::inspect
