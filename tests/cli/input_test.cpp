// What users save, type and name, as they really do.
#include <nlohmann/json.hpp>

#include "tests/cli/process.hpp"

namespace sx::test {
namespace {

using testing::HasSubstr;
using testing::StartsWith;

std::string with_each_replaced(std::string text, const std::string& from, const std::string& to) {
  for (size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size()) {
    text.replace(at, from.size(), to);
  }
  return text;
}

class Input : public Quickstart {};

TEST_F(Input, HowAProgramWasSavedChangesNothing) {
  const std::string clean = "; a note\n(defvar x 0.5)\n[x 0.001 \"two\nlines\"]\n";
  const std::vector<std::pair<std::string, std::string>> changes{
      {"; a", "\uFEFF; a"}, {"[", "\uFEFF["},   {"\n", "\r\n"},      {"\n", "\r"},
      {" ", "\t"},          {" ", "\u00A0"},    {" ", "\u3000"},     {"x", "größe"},
      {"x", "学习率"},      {"note", "“café”"}, {"note", "caf\xE9"}, {"0.5", ".5"},
      {"0.5", "+5E-1"},     {"0.001", "1e-3"},  {"]\n", "]"},        {"]\n", "] ; the end"}};
  write_file("a.sx", clean);
  const std::string value = sexpgpu("eval a.sx").out;
  EXPECT_THAT(value, StartsWith("[0.5 0.001 \"two"));
  for (const auto& [from, to] : changes) {
    write_file("a.sx", with_each_replaced(clean, from, to));
    EXPECT_EQ(sexpgpu("eval a.sx").out, value) << to;
  }
}

TEST_F(Input, AProgramThatIsAmbiguousNamesTheCause) {
  const std::vector<std::pair<std::string, std::string>> snapshots{
      {"\xFF\xFE;", "error: cannot read a.sx: the file is UTF-16, not UTF-8 text"},
      {"(defvar caf\xE9 1)", "a.sx:1:12: error: this is not UTF-8"},
      {"\"caf\xE9\"", "a.sx:1:5: error: this is not UTF-8"},
      {"\"\xED\xA0\x80\"", "a.sx:1:2: error: this is not UTF-8"},
      {"1\r“a”", "a.sx:2:1: error: this is a curly quote"},
      {"„a“", "a.sx:1:1: error: this is a curly quote"},
      {"[\"“a”\" \"b” \"c\"]", "a.sx:1:10: error: this is a curly quote"},
      {"—1", "a.sx:1:1: error: this is a typeset dash"},
      {"1\u200E", "a.sx:1:2: error: there is an invisible character"},
      {"（+ 1 2）", "a.sx:1:1: error: this is a full-width character"},
      {"1_000", "a.sx:1:1: error: unknown name `1_000`; a number is written like 1000"},
      {R"((keyword "a\nb"))", "a.sx:1:1: error: a keyword must be UTF-8 text"}};
  for (const auto& [text, message] : snapshots) {
    write_file("a.sx", text);
    EXPECT_THAT(sexpgpu("eval a.sx").err, StartsWith(message));
  }
}

TEST_F(Input, AValueThatIsSetMeansWhatItSaysOrIsRefused) {
  write_file("a.sx", R"((defvar rate 1.0) (defvar on true) (defvar name "") [rate on name])");
  const std::vector<std::pair<std::string, std::string>> snapshots{
      {"rate= .5\r", R"([0.5 true ""])"},
      {"on=false", R"([1.0 false ""])"},
      {"name=a=b; (é)", "[1.0 true \"a=b; (é)\"]"},
      {"rate=0,5", "error: --set rate needs one value, such as 1000, 0.5 or the list [1 2]"},
      {"rate=2k", "--set rate:1:1: error: unknown name `2k`; a number is written like"},
      {"on=0.5", "[1.0 0.5 "},
      {"on=0", "error: --set on takes true or false, not `0`"}};
  for (const auto& [setting, answer] : snapshots) {
    const Ended ended = sexpgpu("eval a.sx --set '" + setting + "'");
    EXPECT_THAT(ended.out + ended.err, StartsWith(answer));
  }
}

TEST_F(Input, ATildeIsTheHomeFolderWhereTheShellLeavesIt) {
  fs::create_directory("home");
  const Ended ended = sexpgpu("run minimal.sx --steps 1 --out=~/run --metrics tensorboard:~/board",
                              "HOME=\"$PWD/home\"");
  EXPECT_EQ(ended.status, 0) << ended.err;
  EXPECT_THAT(names_in("home"), testing::IsSupersetOf({"run", "board"}));
  EXPECT_FALSE(fs::exists("~"));
}

TEST_F(Input, NamesAndPathsStayTextThroughEveryCommand) {
  const std::string odd = "é d'a \"b\" $(touch made) `touch made` <&>;,%s{}*[1]#\\";
  edit("(cross-entropy prediction targets))",
       "(list :loss (cross-entropy prediction targets) (keyword tag) (mean prediction)))");
  edit("(defvar model", "(defvar tag \"\") (defvar model");
  const std::string folder = odd + "\n*/";
  fs::create_directory(folder);
  fs::rename("data", folder + "data");
  fs::rename("minimal.sx", folder + odd + ".sx");
  setenv("ODD", odd.c_str(), 1);
  setenv("FOLDER", folder.c_str(), 1);
  const auto output_of = [](const std::string& arguments) {
    const Ended ended = sexpgpu(arguments);
    EXPECT_EQ(ended.status, 0) << arguments << '\n' << ended.err;
    return ended.out;
  };
  const std::string experiment = R"( "$FOLDER$ODD.sx" --set "tag=$ODD" )";
  const std::string run = "run" + experiment + R"(--out "$ODD" --metrics "csv:$ODD.csv" --steps )";
  output_of(run + "1");
  const std::string closing = output_of(run + "2");
  EXPECT_EQ(metric(odd + "/metrics.jsonl", "step"), (std::vector<double>{1, 2}));

  using Json = nlohmann::json;
  const std::string lines = read_file(odd + "/metrics.jsonl");
  EXPECT_TRUE(Json::parse(lines.substr(0, lines.find('\n'))).contains("train/" + odd));
  EXPECT_EQ(Json::parse(read_file(odd + "/run.json"))["set"][0], "tag=" + odd);
  EXPECT_TRUE(Json::accept(output_of("explain --json" + experiment)));
  EXPECT_THAT(read_file(odd + ".csv"),
              HasSubstr(",\"train/" + with_each_replaced(odd, "\"", "\"\"") + "\","));

  output_of(R"(plot "$ODD" -o "$ODD.svg")");
  EXPECT_THAT(read_file(odd + ".svg"),
              HasSubstr(">train/" + with_each_replaced(odd, "<&>", "&#60;&#38;&#62;") + "</text>"));

  output_of("bundle" + experiment + R"(--device cpu -o "$FOLDER$ODD")");
  EXPECT_EQ(std::system(R"("$FOLDER$ODD/run.sh" --steps 2 --out none >closing 2>/dev/null)"), 0);
  EXPECT_EQ(read_file("closing"), closing);
  EXPECT_FALSE(fs::exists("made"));
}

TEST_F(Input, NamesAreQuotedInDrawingsAndNeverReachGeneratedCode) {
  const std::string field = R"((keyword "odd\" */ \\"))";
  edit("(field :tokens", "(field " + field);
  edit("(field batch :tokens)", "(field batch " + field + ")");
  edit("(slice tokens 1 0 16)",
       R"((check (slice tokens 1 0 16) (>= (slice tokens 1 0 16) 0) "odd */"))");
  EXPECT_THAT(sexpgpu("explain minimal.sx --dot").out, HasSubstr(R"([label="odd\" */ \\" )"));
  const std::string code = sexpgpu("explain minimal.sx --code").out;
  EXPECT_THAT(code, HasSubstr("define "));
  EXPECT_EQ(code.find("odd"), std::string::npos);
}

TEST_F(Input, TheLocaleChangesNothing) {
  // Turkish has a decimal comma, and its `i` is not the lower case of `I`.
  if (std::system("localedef -i tr_TR -f ISO-8859-9 ./turkish 2>/dev/null") != 0) {
    GTEST_SKIP() << "it needs the `locales` package";
  }
  const std::string command = "run minimal.sx --steps 2 --memory-limit 1.5gib --out ";
  const std::string closing = sexpgpu(command + "plain", "LC_ALL=C").out;
  EXPECT_THAT(closing, StartsWith("done: 2 steps, train/loss 3."));
  for (const std::string locale : {"turkish", "absent"}) {
    const std::string variables = "LOCPATH=\"$PWD\" LC_ALL=" + locale;
    EXPECT_EQ(sexpgpu(command + locale + ".run", variables).out, closing);
    EXPECT_EQ(metric(locale + ".run/metrics.jsonl", "train/loss"),
              metric("plain/metrics.jsonl", "train/loss"));
    EXPECT_EQ(sexpgpu("eval -e '(* 1.5 (tensor 1.5))'", variables).out, "f32[] 2.25\n");
  }
}

}  // namespace
}  // namespace sx::test
