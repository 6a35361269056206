#include "core/repl/prompt.hpp"

#include <editline/readline.h>
#include <fmt/core.h>
#include <unistd.h>

#include <clocale>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <iostream>

#include "core/lang/diagnostic.hpp"
#include "core/lang/reader.hpp"

namespace sx::repl {
namespace {

constexpr int remembered_lines = 1000;

// libedit's callbacks and a signal handler take no context.
const Session* completing_session = nullptr;
volatile std::sig_atomic_t was_interrupted = 0;

char* nth_completion(const char* prefix, int number) {
  const std::vector<std::string> names = completing_session->completions(prefix);
  return size_t(number) < names.size() ? strdup(names[number].c_str()) : nullptr;
}

// Nothing at the end of the input, or after Ctrl-C.
std::optional<std::string> edited_line(const char* prompt) {
  struct sigaction interrupt = {};
  struct sigaction outside = {};
  interrupt.sa_handler = [](int) { was_interrupted = 1; };
  sigaction(SIGINT, &interrupt, &outside);
  const std::unique_ptr<char, decltype(&std::free)> line(readline(prompt), std::free);
  sigaction(SIGINT, &outside, nullptr);
  if (line == nullptr) fmt::print("\n");
  return line == nullptr ? std::optional<std::string>() : line.get();
}

class Lines {
 public:
  Lines(const Session& session, std::string history_file)
      : is_terminal_(isatty(STDIN_FILENO) != 0), history_file_(std::move(history_file)) {
    if (!is_terminal_) return;
    std::setlocale(LC_CTYPE, "");
    static char word_breaks[] = " \t\n()[]'`,\"";
    completing_session = &session;
    rl_basic_word_break_characters = word_breaks;
    rl_completion_entry_function = nth_completion;
    stifle_history(remembered_lines);
    if (!history_file_.empty()) {
      std::error_code unwritable;  // the prompt works without a history
      std::filesystem::create_directories(std::filesystem::path(history_file_).parent_path(),
                                          unwritable);
      read_history(history_file_.c_str());
    }
    fmt::print(stderr, "Tab completes a name, (doc name) explains it, and Ctrl-D leaves.\n");
  }

  std::optional<std::string> next(const std::string& prompt) {
    if (!is_terminal_) {
      std::string line;
      return getline(std::cin, line) ? std::optional(line) : std::nullopt;
    }
    auto line = edited_line(prompt.c_str());
    if (line && !line->empty()) {
      add_history(line->c_str());
      if (!history_file_.empty()) write_history(history_file_.c_str());
    }
    return line;
  }

 private:
  bool is_terminal_;
  std::string history_file_;
};

// Whether the text holds no form yet, whole forms, or ends inside one.
enum class Progress { blank, whole, unfinished };

Progress progress_of(const std::string& entry) {
  try {
    lang::Heap scratch;
    const bool is_blank = lang::read(lang::keep({"", "", "", entry}), scratch).empty();
    return is_blank ? Progress::blank : Progress::whole;
  } catch (const lang::UnfinishedForm&) {
    return Progress::unfinished;
  } catch (const Error&) {
    return Progress::whole;  // evaluating it will say what is wrong
  }
}

void answer(Session& session, const std::string& label, const std::string& entry, bool colour) {
  const auto report = [&](const Error& error) {
    fmt::print(stderr, "{}", lang::render(error, colour));
  };
  try {
    std::puts(session.text_of(session.enter(label, entry)).c_str());
  } catch (const Error& error) {
    report(error);
  } catch (const std::bad_alloc&) {
    report(Error("out of memory"));
  } catch (const std::exception& failure) {
    report(Error(failure.what()));  // even a bug must not cost the session's definitions
  }
  if (std::fflush(stdout) == EOF || std::ferror(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the output");
  }
}

}  // namespace

void converse(Session& session, const PromptOptions& options) {
  session.prepare();
  Lines lines(session, options.history_file);
  std::string entry;
  for (int number = 1;;) {
    // Errors name an entry as its prompt did.
    const std::string label = fmt::format("[{}]", number);
    was_interrupted = 0;
    const auto line = lines.next(entry.empty() ? label + ' ' : std::string(label.size() + 1, ' '));
    if (was_interrupted != 0) {
      entry.clear();
      continue;
    }
    entry += line.value_or("") + '\n';
    const Progress progress = progress_of(entry);
    if (progress == Progress::unfinished && line) continue;
    if (progress != Progress::blank) {
      answer(session, label, entry, options.colour);
      ++number;
    }
    if (!line) return;
    entry.clear();
  }
}

}  // namespace sx::repl
