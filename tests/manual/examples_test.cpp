// Runs the examples on each page, as CONTRIBUTING.md describes.
#include <algorithm>

#include "tests/cli/process.hpp"
#include "tests/manual/page.hpp"

namespace sx::test {
namespace {

// A page's commands run in turn in one folder, which looks like the top of the source.
class Examples : public InScratchFolder, public testing::WithParamInterface<std::string> {
 protected:
  Examples() {
    fs::create_directory_symlink(SEXPGPU_SOURCE_FOLDER "/examples", "examples");
    fs::create_directory_symlink(SEXPGPU_BUILD_FOLDER, "build");
  }
};

// Its stdout and stderr together, as a terminal shows them.
Ended shell(const std::string& command, const std::string& input) {
  write_file(".command", command);
  write_file(".input", input);
  const int status = std::system(
      "unset SEXPGPU_DEVICE SEXPGPU_PLUGIN_PATH; PATH=$PWD/build/bin:$PATH"
      " bash -o pipefail .command <.input >.output 2>&1");
  return {WEXITSTATUS(status), read_file(".output"), ""};
}

void expect_output(const std::string& command, const std::string& input, const std::string& shown) {
  const Ended ended = shell(command, input);
  EXPECT_EQ(ended.status != 0, shown.find("error: ") != std::string::npos) << command;
  EXPECT_TRUE(is_shown_by(ended.out, shown)) << command << " prints:\n"
                                             << ended.out << "The page shows:\n"
                                             << shown;
}

void run_console(const Block& block) {
  std::string command, input, shown;
  for (const std::string& line : lines_of(block.text + "$ ")) {
    const std::vector<std::string> entry = matches_of(line, R"(^\[\d+\] (.*))");
    if (command.ends_with("\\\n")) {
      command += line + '\n';
    } else if (line.starts_with("$ ")) {
      if (!command.empty()) expect_output(command, input, shown);
      command = line.substr(2) + '\n';
      input = shown = "";
    } else if (!entry.empty()) {
      input += entry[0] + '\n';
    } else {
      shown += line + '\n';
    }
  }
}

// `text`, with whatever else a run needs from the smallest run file; nothing if it is no part of
// one.
std::string as_run_file(const std::string& text) {
  const std::string heads =
      R"(^(\(defrun|\(def\w+ (?:train-loader|prepare|model|objective|optimizer))\s)";
  const std::vector<std::string> own = matches_of(text, heads);
  if (own.empty()) return "";
  std::string whole = text;
  for (const std::string& form :
       matches_of(read_file("examples/minimal.sx"), R"(^(\(.*\n(?: .*\n)*))")) {
    const std::vector<std::string> head = matches_of(form, heads);
    if (head.empty()) {
      whole.insert(0, form);
    } else if (std::ranges::count(own, head[0]) == 0) {
      whole += form;
    }
  }
  return whole;
}

void run_lisp(const Block& block) {
  std::string text;
  for (const std::string& line : lines_of(block.text)) {
    text += line + '\n';
    for (const std::string& shown : matches_of(line, "; => (.*)")) {
      write_file("example.sx", text);
      expect_output("sexpgpu eval example.sx", "", shown + '\n');
    }
  }
  const std::string run_file = as_run_file(text);
  write_file("example.sx", run_file.empty() ? text : run_file);
  const Ended ended = sexpgpu(run_file.empty() ? "eval example.sx" : "check example.sx");
  EXPECT_EQ(ended.status, 0) << ended.err;
}

TEST_P(Examples, DoWhatThePageShows) {
  for (const Block& block : Page(GetParam()).blocks) {
    SCOPED_TRACE(block.place);
    const std::string first_line = block.text.substr(0, block.text.find('\n'));
    if (const auto name = matches_of(first_line, R"(^(?:;|//) ([\w-]+\.\w+)$)"); !name.empty()) {
      write_file(name[0], block.text);
    } else if (block.language == "lisp") {
      run_lisp(block);
    } else if (block.language == "console") {
      run_console(block);
    }
  }
}

std::string test_name(const testing::TestParamInfo<std::string>& page) {
  std::string name = fs::path(page.param).stem();
  std::ranges::replace(name, '-', '_');
  return name;
}

INSTANTIATE_TEST_SUITE_P(Manual, Examples, testing::ValuesIn(page_paths()), test_name);

TEST(ShownOutput, StandsOnlyForWhatItSays) {
  EXPECT_TRUE(is_shown_by("a\nb\nloss 2.4771 in 3 s\n", "...\nloss 2.4770 in ... s\n"));
  EXPECT_TRUE(is_shown_by("a\nb\n", "a\n...\nb\n...\n"));
  EXPECT_FALSE(is_shown_by("loss 2.49\n", "loss 2.4770\n"));
  EXPECT_FALSE(is_shown_by("2795\n", "2794\n"));
  EXPECT_FALSE(is_shown_by("a\nb\n", "a\n"));
  EXPECT_FALSE(is_shown_by("a\nb\n", "a...\n"));
  EXPECT_FALSE(is_shown_by("ab\n", "a\n...\n"));
}

}  // namespace
}  // namespace sx::test
