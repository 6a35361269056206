#include <cstdio>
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

}  // namespace

int main(int argc, char** argv) {
  using sx::Error;
  try {
    sx::cli::Command* command = sx::cli::parse_command_line(argc, argv);
    return command != nullptr ? command->execute() : 0;
  } catch (const sx::UsageError& mistake) {
    return report(Error(mistake.what() + std::string("\n  see sexpgpu --help")), usage_status);
  } catch (const Error& error) {
    return report(error, fault_status);
  } catch (const std::system_error& failure) {
    return report(Error(failure.what()), fault_status);
  } catch (const std::bad_alloc&) {
    return report(Error("out of memory"), fault_status);
  } catch (const std::exception& bug) {
    return report(Error(std::string("this is a bug in sexpgpu: ") + bug.what()), fault_status);
  }
}
