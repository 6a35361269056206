#include "core/host/library.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <boost/dll/runtime_symbol_info.hpp>
#include <boost/dll/shared_library.hpp>
#include <csignal>
#include <map>
#include <mutex>

#include "core/host/call.hpp"

namespace sx::host {
namespace {

constexpr const char* entry_point = "sexpgpu_plugin";

// The loader itself crashes on a library that is cut short, and says nothing.
class CrashReporter {
 public:
  explicit CrashReporter(const std::string& preamble) : text_("error: " + preamble) {
    [[maybe_unused]] static const int once = std::atexit([] { fail("it ended the process\n"); });
    message = &text_;
    struct sigaction action{};
    action.sa_handler = report;
    action.sa_flags = SA_RESETHAND;
    for (size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &action, &previous_[i]);
  }
  CrashReporter(const CrashReporter&) = delete;
  CrashReporter& operator=(const CrashReporter&) = delete;
  ~CrashReporter() {
    for (size_t i = 0; i < signals.size(); ++i) sigaction(signals[i], &previous_[i], nullptr);
    message = nullptr;
  }

 private:
  // It returns if this thread is loading nothing.
  static void fail(std::string_view cause) {
    if (message == nullptr) return;
    std::ignore = write(STDERR_FILENO, message->data(), message->size());
    std::ignore = write(STDERR_FILENO, cause.data(), cause.size());
    _exit(1);
  }

  static void report(int signal) {
    fail("it crashed; is the file whole, and for this machine?\n");
    raise(signal);
  }

  static constexpr std::array signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGABRT};
  static inline thread_local const std::string* message = nullptr;
  std::string text_;
  std::array<struct sigaction, signals.size()> previous_{};
};

const sx_plugin& enter(const std::filesystem::path& path) {
  namespace dll = boost::dll;
  // Never destroyed, since a plugin's threads and tables may be in use until the process ends.
  static auto& libraries = *new std::vector<dll::shared_library>;
  // $ORIGIN must be the library's own folder, and not that of a link to it.
  const std::filesystem::path file = is_symlink(path) ? canonical(path) : path;
  const dll::shared_library& library =
      libraries.emplace_back(file, dll::load_mode::rtld_now | dll::load_mode::rtld_local);
  if (!library.has(entry_point)) throw Error(fmt::format("it does not export {}", entry_point));

  static constexpr sx_host host{sizeof host, SX_ABI_MAJOR, SX_ABI_MINOR};
  const sx_plugin* plugin = nullptr;
  Report report;
  report.passes([&](const sx_error* error) {
    plugin = library.get<decltype(sexpgpu_plugin)>(entry_point)(&host, error);
    return true;
  });
  if (plugin == nullptr) throw report.failure();
  return *plugin;
}

// Boost puts its own words around the loader's, which start with the path.
std::string cause_of(std::string message, const std::string& path) {
  const std::string_view mark = "dlerror system message: ";
  const size_t start = message.find(mark);
  if (start == std::string::npos) return message;
  message = message.substr(0, message.rfind("): ")).substr(start + mark.size());
  return message.starts_with(path + ": ") ? message.substr(path.size() + 2) : message;
}

}  // namespace

const Offers& load_library(const std::filesystem::path& path) {
  static std::mutex mutex;
  static auto& loaded = *new std::map<std::filesystem::path, Offers>;
  const std::scoped_lock lock(mutex);
  if (const auto found = loaded.find(path); found != loaded.end()) return found->second;

  const std::string preamble = fmt::format("cannot load the plugin {}: ", path.string());
  const CrashReporter reporter(preamble);
  try {
    return loaded.try_emplace(path, enter(path)).first->second;
  } catch (const std::exception& failure) {
    throw Error(preamble + cause_of(failure.what(), path));
  }
}

std::filesystem::path executable_path() { return boost::dll::program_location(); }

}  // namespace sx::host
