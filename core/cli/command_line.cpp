#include "core/cli/command_line.hpp"

#include <CLI/CLI.hpp>
#include <charconv>
#include <map>
#include <sstream>

#include "core/base/error.hpp"
#include "core/base/suggest.hpp"
#include "core/cli/environment.hpp"

namespace sx::cli {
namespace {

constexpr const char* footer = R"(Environment:
  SEXPGPU_DEVICE              The device when --device is not given
  SEXPGPU_PLUGIN_PATH         Folders of plugins, separated by colons
  SEXPGPU_PACKS_OFF           Kernel packs not to use, such as cudnn
  SEXPGPU_CACHE               Where compiled kernels are kept; empty to keep none
  NO_COLOR                    Turns colour off)";

struct Registered {
  const char* help;
  std::unique_ptr<Command> command;
};

std::map<std::string, Registered>& commands() {
  static std::map<std::string, Registered> by_name;
  return by_name;
}

std::string not_empty(const std::string& text) { return text.empty() ? "the value is empty" : ""; }

std::function<std::string(std::string)> reading_of(const std::string& kind) {
  if (kind == "DIR" || kind == "PATH" || kind.starts_with("FILE")) return with_home;
  return std::identity();
}

// Words that CLI11 could not place get a better message than its own.
void reject_leftovers(const CLI::App& app) {
  for (const CLI::App* command : app.get_subcommands()) reject_leftovers(*command);
  const std::vector<std::string> leftovers = app.remaining();
  const auto word = std::ranges::find_if(leftovers, [](const auto& it) { return it != "--"; });
  if (word == leftovers.end()) return;

  std::vector<std::string> known;
  if (word->starts_with('-')) {
    for (const CLI::Option* option : app.get_options()) known.push_back(option->get_name());
    const std::string flag = word->substr(0, word->find('='));
    throw UsageError(app.get_name() + " has no option `" + flag + "`" + did_you_mean(flag, known));
  }
  if (app.get_parent() != nullptr) throw UsageError("unexpected argument `" + *word + "`");
  for (const CLI::App* command : app.get_subcommands({})) known.push_back(command->get_name());
  throw UsageError("there is no command `" + *word + "`" + did_you_mean(*word, known));
}

int64_t parse_size(const std::string& flag, const std::string& text) {
  static const std::map<std::string, double> units{
      {"", 1},       {"B", 1},        {"K", 0x1p10},   {"M", 0x1p20},   {"G", 0x1p30},
      {"T", 0x1p40}, {"KIB", 0x1p10}, {"MIB", 0x1p20}, {"GIB", 0x1p30}, {"TIB", 0x1p40},
      {"KB", 1e3},   {"MB", 1e6},     {"GB", 1e9},     {"TB", 1e12}};
  double amount = 0;
  const char* end = text.data() + text.size();
  std::string unit;
  for (const char* it = std::from_chars(text.data(), end, amount).ptr; it != end; ++it) {
    if (*it != ' ') unit += char(std::toupper(static_cast<unsigned char>(*it)));
  }
  const double bytes = units.contains(unit) ? amount * units.at(unit) : 0;
  if (!(bytes >= 1 && bytes < 0x1p62)) {
    throw UsageError(flag + " takes bytes, or a size such as 512M or 1.5G, not `" + text + "`");
  }
  return int64_t(bytes);
}

}  // namespace

void Flags::toggle(const std::string& name, bool& to, const std::string& help) {
  command_.add_flag(name, to, help);
}

void Flags::text(const std::string& name, std::optional<std::string>& to, const std::string& kind,
                 const std::string& help) {
  const auto read = [&to](const std::string& given) { to = given; };
  command_.add_option_function<std::string>(name, read, help)
      ->type_name(kind)
      ->transform(reading_of(kind))
      ->check(not_empty)
      ->take_last();
}

void Flags::required(const std::string& name, std::string& to, const std::string& kind,
                     const std::string& help) {
  command_.add_option(name, to, help)
      ->type_name(kind)
      ->required()
      ->transform(reading_of(kind))
      ->check(not_empty);
}

void Flags::repeated(const std::string& name, std::vector<std::string>& to, const std::string& kind,
                     const std::string& help) {
  const bool is_positional = !name.starts_with('-');
  command_.add_option(name, to, help)
      ->type_name(kind)
      ->allow_extra_args(is_positional)
      ->transform(reading_of(kind))
      ->check(not_empty);
}

void Flags::count(const std::string& name, std::optional<int64_t>& to, int64_t least, int64_t most,
                  const std::string& help) {
  const auto read = [=, &to](const std::string& text) {
    int64_t number = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, number);
    if (stop != end || error != std::errc() || number < least || number > most) {
      throw UsageError(name + " takes a whole number from " + std::to_string(least) +
                       (number > most ? " to " + std::to_string(most) : "") + ", not `" + text +
                       "`");
    }
    to = number;
  };
  custom(name, read, "N", help);
}

void Flags::size(const std::string& name, std::optional<int64_t>& to, const std::string& help) {
  custom(name, [name, &to](const std::string& text) { to = parse_size(name, text); }, "SIZE", help);
}

void Flags::custom(const std::string& name, const std::function<void(const std::string&)>& read,
                   const std::string& kind, const std::string& help) {
  command_.add_option_function<std::string>(name, read, help)->type_name(kind);
}

void Flags::exclude(const std::string& name, const std::vector<std::string>& others) {
  for (const std::string& other : others)
    command_.get_option(name)->excludes(command_.get_option(other));
}

bool register_command(const char* name, const char* help, std::unique_ptr<Command> command) {
  return commands().try_emplace(name, Registered{help, std::move(command)}).second;
}

Command* parse_command_line(int count, const char* const* words) {
  CLI::App app("Compiles and trains neural networks written in Lisp.", "sexpgpu");
  app.set_version_flag("--version", "sexpgpu " SEXPGPU_VERSION, "Print the version and exit");
  app.footer(footer)->allow_extras()->require_subcommand(0, 1);
  for (const auto& [name, registered] : commands()) {
    Flags flags(*app.add_subcommand(name, registered.help));
    registered.command->declare(flags);
  }
  try {
    app.parse(count, words);
  } catch (const CLI::Success& request) {
    std::ostringstream answer;
    app.exit(request, answer);
    print(answer.str());
    return nullptr;
  } catch (const CLI::ParseError& mistake) {
    reject_leftovers(app);
    throw UsageError(mistake.what());
  }
  reject_leftovers(app);
  if (app.get_subcommands().empty()) throw UsageError("name a command, such as `run`");
  return commands().at(app.get_subcommands().front()->get_name()).command.get();
}

void print(const std::string& text) {
  if (std::fwrite(text.data(), 1, text.size(), stdout) != text.size() ||
      std::fflush(stdout) == EOF) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

}  // namespace sx::cli
