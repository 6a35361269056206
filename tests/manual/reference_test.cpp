// The manual's links, and what it must list.
#include <algorithm>

#include "tests/cli/process.hpp"
#include "tests/manual/page.hpp"

namespace sx::test {
namespace {

using testing::Contains;
using testing::HasSubstr;

const fs::path source = SEXPGPU_SOURCE_FOLDER;

class Reference : public InScratchFolder {};

// As GitHub makes them of the headings.
std::vector<std::string> anchors_in(const std::string& path) {
  std::vector<std::string> anchors = matches_of(Page(path).prose, "^#+ (.*)");
  for (std::string& anchor : anchors) {
    for (char& letter : anchor) letter = letter == ' ' ? '-' : char(std::tolower(letter));
    std::erase_if(anchor, [](char c) { return std::isalnum(c) == 0 && c != '-' && c != '_'; });
  }
  return anchors;
}

void expect_links_to_hold(const fs::path& top) {
  for (const std::string& path : page_paths()) {
    for (const std::string& link : matches_of(Page(path).prose, R"(\]\((?!https?:)([^)\s]+)\))")) {
      const size_t hash = link.find('#');
      const fs::path target =
          hash == 0 ? fs::path(path) : fs::path(path).parent_path() / link.substr(0, hash);
      EXPECT_TRUE(fs::exists(top / target)) << path << " links to " << link;
      if (hash == std::string::npos) continue;
      EXPECT_THAT(anchors_in(target), Contains(link.substr(hash + 1))) << path;
    }
  }
}

TEST_F(Reference, LinksHold) { expect_links_to_hold(source); }

TEST_F(Reference, LinksHoldWhereItIsInstalled) {
  ASSERT_EQ(std::system("cmake --install '" SEXPGPU_BUILD_FOLDER
                        "' --component manual --prefix . >/dev/null"),
            0);
  expect_links_to_hold("share/sexpgpu");
}

TEST_F(Reference, TheReadmeListsEveryPageAndShowsTheSmallestExample) {
  const std::string readme = read_file(source / "README.md");
  for (const std::string& path : page_paths()) {
    EXPECT_TRUE(path == "README.md" || readme.find("](" + path + ')') != std::string::npos) << path;
  }
  EXPECT_THAT(readme, HasSubstr(read_file(source / "examples/minimal.sx")));
}

TEST_F(Reference, TheTutorialListsEveryExample) {
  const std::vector<std::string> listed =
      matches_of(Page("docs/tutorial.md").prose, R"(\]\(\.\./examples/([^)]+)\))");
  for (const auto& entry : fs::directory_iterator(source / "examples")) {
    if (entry.is_regular_file()) {
      EXPECT_THAT(listed, Contains(entry.path().filename()));
    }
  }
}

TEST_F(Reference, TheModulesPageIsCurrent) {
  ASSERT_EQ(std::system("'" SEXPGPU_SOURCE_FOLDER "/scripts/modules-page' '" SEXPGPU_BUILD_FOLDER
                        "/bin/sexpgpu' >modules.md"),
            0);
  EXPECT_EQ(read_file("modules.md"), read_file(source / "docs/modules.md"))
      << "run scripts/modules-page >docs/modules.md";
}

// The words that the manual sets as code.
Names code_words() {
  Names words;
  for (const std::string& path : page_paths()) {
    const Page page(path);
    std::string code;
    for (const std::string& span : matches_of(page.prose, R"(`([^`\s][^`\n]*)`(?!`))"))
      code += span + ' ';
    for (const Block& block : page.blocks) code += block.text;
    for (const std::string& word : matches_of(code, R"(([^\s()\[\]]+))")) words.insert(word);
  }
  return words;
}

TEST_F(Reference, HasEveryPublicName) {
  const Names words = code_words();
  const std::vector<std::string> lines = matches_of(sexpgpu("doc").out, "^  (.*)");
  ASSERT_GT(lines.size(), 20);
  for (const std::string& line : lines) {
    for (const std::string& name : matches_of(line, R"((\S+))")) {
      EXPECT_TRUE(words.contains(name)) << name;
    }
  }
}

TEST_F(Reference, HasEveryCommandFlagAndVariable) {
  const Names words = code_words();
  const std::vector<std::string> commands =
      matches_of(sexpgpu("--help").out, "^  ([a-z]+)  +[A-Z]");
  ASSERT_THAT(commands, Contains("run"));
  for (const std::string& command : commands) {
    EXPECT_THAT(Page("docs/commands.md").prose, HasSubstr("`sexpgpu " + command));
    for (const std::string& name : matches_of(sexpgpu(command + " --help").out,
                                              R"(^  (-[a-gi-z]|--[a-z-]+|[A-Z]+_[A-Z_]+))")) {
      EXPECT_TRUE(words.contains(name)) << command << ' ' << name;
    }
  }
}

// Even where it cannot be run here, as in the comment that opens an example.
TEST_F(Reference, UsesOnlyFlagsThatExist) {
  std::string text;
  for (const std::string& path : page_paths()) text += read_file(source / path);
  for (const auto& entry : fs::directory_iterator(source / "examples")) {
    if (entry.is_regular_file()) text += read_file(entry);
  }
  const std::vector<std::string> calls =
      matches_of(text, R"(\bsexpgpu ([a-z]+ (?:\\\n|[^`|#\n])*))");
  ASSERT_GT(calls.size(), 40);
  for (const std::string& call : calls) {
    const std::vector<std::string> flags = matches_of(call, R"([ \[](--[a-z-]+))");
    if (flags.empty()) continue;
    const std::string help = sexpgpu(call.substr(0, call.find(' ')) + " --help").out;
    for (const std::string& flag : flags) EXPECT_THAT(help, HasSubstr(flag + ' ')) << call;
  }
}

}  // namespace
}  // namespace sx::test
