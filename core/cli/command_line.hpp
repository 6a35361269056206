// The command line. A command is one file in commands/, which registers itself.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
}

namespace sx::cli {

// What one command accepts. A name such as "--out" or "-o,--out" is a flag, and one such as "FILE"
// is taken by position. `kind` stands for the value in the help.
class Flags {
 public:
  explicit Flags(CLI::App& command) : command_(command) {}

  void toggle(const std::string& name, bool& to, const std::string& help);
  void text(const std::string& name, std::optional<std::string>& to, const std::string& kind,
            const std::string& help);
  void required(const std::string& name, std::string& to, const std::string& kind,
                const std::string& help);
  void repeated(const std::string& name, std::vector<std::string>& to, const std::string& kind,
                const std::string& help);
  void count(const std::string& name, std::optional<int64_t>& to, int64_t least, int64_t most,
             const std::string& help);
  // Bytes, or with a unit such as K, M or G.
  void size(const std::string& name, std::optional<int64_t>& to, const std::string& help);

  // For any other kind of value. `read` throws a UsageError if it is wrong.
  void custom(const std::string& name, const std::function<void(const std::string&)>& read,
              const std::string& kind, const std::string& help);

  void exclude(const std::string& name, const std::vector<std::string>& others);

 private:
  CLI::App& command_;
};

class Command {
 public:
  virtual ~Command() = default;

  virtual void declare(Flags& flags) = 0;

  // Prints the results and returns the exit status, or throws.
  virtual int execute() = 0;
};

// Call it to initialise a constant in the command's file.
bool register_command(const char* name, const char* help, std::unique_ptr<Command> command);

// Null if it has answered --help or --version itself. A mistake is a UsageError.
Command* parse_command_line(int count, const char* const* words);

// To stdout, at once.
void print(const std::string& text);

}  // namespace sx::cli
