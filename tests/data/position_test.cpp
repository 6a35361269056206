// Resuming, reading ahead, and files larger than memory.
#include <random>
#include <thread>

#include "tests/data/loading.hpp"

namespace sx::data {
namespace {

using namespace test;

std::string line_of(int number, size_t filler = 0) {
  return "{\"x\": [" + std::to_string(number) + "], \"y\": \"" + std::string(filler, 'y') + "\"}\n";
}

void overwrite(const fs::path& path, int64_t offset, const std::string& bytes) {
  std::fstream(path, std::ios::in | std::ios::out).seekp(offset) << bytes;
}

TEST_F(Loading, ARestoredLoaderGoesOnExactly) {
  for (const int file : {0, 1, 2}) {
    std::string lines;
    std::string bytes;
    for (int i = 0; i < 11 + file; ++i) {
      lines += line_of(20 * file + i);
      bytes += char(20 * file + i);
    }
    write_file(std::to_string(file) + ".gz", gzipped(lines));
    write_file(std::to_string(file) + ".txt", bytes);
  }
  const SourceSpec stream = windows_of(files("*.gz", "jsonl.gz"), 3, 2);
  const SourceSpec table = windows_of(files("*.txt", "text"), 3, 1);
  std::mt19937 random(1);
  for (const SourceSpec& source : {stream, table, portion_of(stream, 0.2, 0.9), take_of(stream, 7),
                                   SourceSpec{MixtureSpec{{2, 1}, {stream, table}}}}) {
    for (const bool shuffle : {false, true}) {
      LoaderSpec spec = loader_of(source, {3});
      spec.infinite = true;
      spec.shuffle = shuffle;
      Loader unbroken = open(spec, 5);
      std::string position = open(spec, 5).position();
      for (int turn = 0; turn < 12; ++turn) {
        const auto count = int64_t(1 + random() % 15);
        Loader resumed = open(spec, 5);
        resumed.restore(position);
        const Batch& batch = resumed.next(count);
        const Batch& expected = unbroken.next(count);
        ASSERT_EQ(elements_of(batch), elements_of(expected)) << position;
        ASSERT_EQ(to_string(batch.places[0]), to_string(expected.places[0]));
        position = resumed.position();
      }
    }
  }
}

TEST_F(Loading, APositionOfAnotherLoaderIsRefused) {
  write_file("a", line_of(1));
  Loader loader = open(loader_of(files("a", "jsonl"), {1}));
  const std::vector<std::string> positions{"x",
                                           "1",
                                           loader.position() + " 1",
                                           "9223372036854775807 -1 0 -1 0",
                                           "0 -2 0 -1 0",
                                           "0 -1 1 0 1 5 -8 6 -1 0",
                                           "0 -1 1 0 2 5 8 6 4 9 7 -1 0"};
  loader.restore("0 -1 1 0 2 5 8 6 6 9 7 -1 0");
  for (const std::string& position : positions) {
    EXPECT_EQ(failure_of([&] { loader.restore(position); }),
              "the saved position does not belong to this loader");
  }
}

TEST_F(Loading, APositionBeyondTheFilesIsAnError) {
  write_file("a", line_of(1));
  LoaderSpec spec = loader_of(take_of(files("a", "jsonl"), 5), {1});
  spec.sources.push_back(windows_of(files("a", "jsonl"), 1, 1));
  Loader joined = open(spec);
  joined.restore("1 -1 0 16 0 -1 0 -1 0 -1 0");  // as if the first source had 16 records
  EXPECT_EQ(failure_of([&] { joined.next(1); }), "the loader's files have lost records");

  write_file("a", line_of(1) + line_of(2) + line_of(3));
  Loader stream = open(loader_of(files("a", "jsonl"), {1}));
  stream.restore("2 -1 1 0 1 2 1 3 -1 0");  // as if the third line began inside the first
  EXPECT_EQ(failure_of([&] { stream.next(1); }), "a: the saved position is not in this file");

  write_file("b", "");
  fs::resize_file("b", 40 << 20);
  Loader text = open(loader_of({FilesSpec{"", {"b"}, "text", TokenizerSpec{"bytes"}}}, {}));
  text.restore("100000 -1 1 0 1 90000 50000000 0 -1 0");
  EXPECT_EQ(failure_of([&] { text.next(1); }), "b: the file has become shorter");
}

// Damage in what was already read shows that it is not read again.
TEST_F(Loading, ResumingDeepInAStreamSkipsItsStart) {
  std::string text = "\n";
  for (int i = 0; i < 1200; ++i) text += line_of(i, 10'000);
  write_file("a", text);
  const LoaderSpec spec = loader_of(files("a", "jsonl"), {1});
  Loader first = open(spec);
  first.next(1100);
  const std::string position = first.position();

  text[text.find('{', 100'000)] = '?';
  write_file("a", text);
  write_file("a.gz", gzipped(text));
  for (const LoaderSpec& damaged : {spec, loader_of(files("a.gz", "jsonl.gz"), {1})}) {
    EXPECT_THAT(failure_reading(damaged), testing::HasSubstr("line 12"));
    Loader resumed = open(damaged);
    resumed.restore(position);
    const Batch& batch = resumed.next(2);
    EXPECT_EQ(elements_of(batch), (Ints{1100, 1101}));
    EXPECT_EQ(batch.places[0].number, 1102);
  }
}

// Text that is too large to keep. An early CRLF, added later, would move every token after it.
TEST_F(Loading, ResumingDeepInTokenizedTextSkipsItsStart) {
  write_file("a", "");
  fs::resize_file("a", 40 << 20);
  overwrite("a", 20'000'000, "abc");
  const LoaderSpec spec = loader_of(
      windows_of({FilesSpec{"", {"a"}, "text", TokenizerSpec{"bytes"}}}, 3, 1'000'000), {3});
  Loader first = open(spec);
  EXPECT_EQ(first.known_size(), std::nullopt);
  first.next(10);
  first.next(10);
  const std::string position = first.position();

  overwrite("a", 100'000, "\r\n");
  Loader resumed = open(spec);
  resumed.restore(position);
  EXPECT_EQ(elements_of(resumed.next(1)), (Ints{'a', 'b', 'c'}));
}

TEST_F(Loading, AFaultThatWasReadAheadWaitsForItsRecord) {
  Ints numbers(100);
  numbers[50] = 256;
  std::string lines;
  for (const int number : numbers) lines += "{\"x\": " + std::to_string(number) + "}\n";
  write_file("u32", bytes_of(numbers));
  write_file("jsonl", lines);
  for (const char* encoding : {"u32", "jsonl"}) {
    Loader loader = open(loader_of(files(encoding, encoding), {}, SX_U8));
    for (int step = 0; step < 10; ++step) EXPECT_EQ(loader.next(5).size(), 5);
    EXPECT_THAT(failure_of([&] { loader.next(5); }),
                testing::EndsWith(" 51, field :x: 256 does not fit :u8"));
  }
}

TEST_F(Loading, ATableThatShrinksOrGrowsIsAnErrorButOneThatIsReplacedIsNot) {
  constexpr int64_t size = 40 << 20;  // too large to keep as tokens
  for (const SourceSpec& source :
       {files("a", "u8"), SourceSpec{FilesSpec{"", {"a"}, "text", TokenizerSpec{"bytes"}}}}) {
    const auto failure_after = [&](const auto& change) {
      write_file("a", "");
      fs::resize_file("a", size);
      Loader loader = open(loader_of(source, {}));
      change();
      loader.skip_to(100'000);
      return failure_of([&] { loader.next(1); });
    };
    const auto grow = [] {
      fs::resize_file("a", size + 1);
      std::this_thread::sleep_for(std::chrono::milliseconds(110));  // it looks only so often
    };
    EXPECT_EQ(failure_after([] { write_file("a", ""); }), "a: the file changed while it was read");
    EXPECT_EQ(failure_after(grow), "a: the file changed while it was read");

    Loader loader = open(loader_of(source, {}));
    fs::remove("a");
    write_file("a", "other");
    std::this_thread::sleep_for(std::chrono::milliseconds(110));
    loader.skip_to(100'000);
    EXPECT_EQ(elements_of(loader.next(1)), Ints{0});
  }
}

int64_t resident_bytes() {
  int64_t pages = 0;
  std::ifstream("/proc/self/statm") >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST_F(Loading, ALargeTokenFileDoesNotStayInMemory) {
  write_file("huge", "");
  fs::resize_file("huge", int64_t{10} << 30);  // sparse
  for (const bool shuffle : {false, true}) {
    const int64_t before = resident_bytes();
    const int64_t size = shuffle ? 1 << 8 : 1 << 16;
    LoaderSpec spec = loader_of(windows_of(files("huge", "u32"), size, size), {size});
    spec.shuffle = shuffle;
    Loader loader = open(spec);
    for (int step = 0; step < 200; ++step) loader.next(shuffle ? 1 : 4);
    EXPECT_LT(resident_bytes() - before, 100 << 20);
  }
}

}  // namespace
}  // namespace sx::data
