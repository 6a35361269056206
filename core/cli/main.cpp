#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <filesystem>
#include <system_error>

#include "core/cli/command_line.hpp"
#include "core/cli/environment.hpp"
#include "core/lang/diagnostic.hpp"

namespace {

constexpr int fault_status = 1;
constexpr int usage_status = 2;

int report(const sx::Error& error, int status) {
  std::fputs(sx::lang::render(error, sx::cli::stderr_takes_colour()).c_str(), stderr);
  return status;
}

// A write that fails is then an error like any other. A standard stream that is closed keeps its
// number, or the next file to be opened would receive its text.
void guard_outputs() {
  for (const int failed_write : {SIGPIPE, SIGXFSZ}) std::signal(failed_write, SIG_IGN);
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDWR);
  }
}

// The standard library's own wording puts the paths last, in brackets.
std::string describe(const std::filesystem::filesystem_error& failure) {
  if (failure.path1().empty()) return failure.what();
  const std::string second = failure.path2().empty() ? "" : " to " + failure.path2().string();
  return failure.path1().string() + second + ": " + failure.code().message();
}

}  // namespace

int main(int argc, char** argv) {
  using sx::Error;
  guard_outputs();
  try {
    sx::cli::Command* command = sx::cli::parse_command_line(argc, argv);
    return command != nullptr ? command->execute() : 0;
  } catch (const sx::UsageError& mistake) {
    return report(Error(mistake.what() + std::string("\n  see sexpgpu --help")), usage_status);
  } catch (const Error& error) {
    return report(error, fault_status);
  } catch (const std::filesystem::filesystem_error& failure) {
    return report(Error(describe(failure)), fault_status);
  } catch (const std::system_error& failure) {
    return report(Error(failure.what()), fault_status);
  } catch (const std::bad_alloc&) {
    return report(Error("out of memory"), fault_status);
  } catch (const std::exception& bug) {
    return report(Error(std::string("this is a bug in sexpgpu: ") + bug.what()), fault_status);
  }
}
