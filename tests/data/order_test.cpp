#include <map>
#include <numeric>

#include "core/data/combine.hpp"
#include "core/data/describe.hpp"
#include "core/data/open.hpp"
#include "core/data/permutation.hpp"
#include "core/data/shuffle.hpp"
#include "tests/data/loading.hpp"

namespace sx::data {
namespace {

using namespace test;

Ints counting(int from, int to) {
  Ints numbers(to - from);
  std::iota(numbers.begin(), numbers.end(), from);
  return numbers;
}

Ints sorted(Ints numbers) {
  std::ranges::sort(numbers);
  return numbers;
}

// The numbers 0 to 99, one to a record, in four files of which one is empty.
class Order : public Loading, public testing::WithParamInterface<std::string> {
 protected:
  Order() {
    write("part-b", counting(30, 31));
    write("part-d", counting(31, 100));
    write("part-c", {});
    write("part-a", counting(0, 30));
  }

  static void write(const std::string& path, const Ints& numbers) {
    std::string bytes;
    for (const int number : numbers) {
      bytes += GetParam() == "text" ? std::string(1, char(number))
                                    : "{\"x\": " + std::to_string(number) + "}\n";
    }
    write_file(path, bytes);
  }

  const SourceSpec all_ = files("part-*", GetParam());
};

INSTANTIATE_TEST_SUITE_P(TablesAndStreams, Order, testing::Values("text", "jsonl"));

TEST_P(Order, GlobsAreSortedAndSourcesFollowOneAnother) {
  LoaderSpec spec = loader_of(files("part-[ab]", GetParam()), {});
  spec.sources.push_back(files("part-d", GetParam()));
  EXPECT_EQ(read_all(spec), counting(0, 100));
}

TEST_P(Order, OnlyThePatternIsAGlob) {
  write("run[1]/a", {7});
  EXPECT_EQ(read_all(loader_of({FilesSpec{"run[1]", {"*"}, GetParam()}}, {})), Ints{7});
  EXPECT_EQ(read_all(loader_of(files("run[1]/a", GetParam()), {})), Ints{7});
}

TEST_P(Order, AFiniteLoaderEndsAndAnInfiniteOneRepeats) {
  LoaderSpec spec = loader_of(all_, {});
  Loader finite = open(spec);
  finite.next(98);
  EXPECT_EQ(elements_of(finite.next(4)), (Ints{98, 99}));
  EXPECT_EQ(finite.next(4).size(), 0);

  spec.infinite = true;
  Loader infinite = open(spec);
  infinite.next(298);
  EXPECT_EQ(elements_of(infinite.next(4)), (Ints{98, 99, 0, 1}));
}

TEST_P(Order, PortionsSplitWithoutGapOrOverlap) {
  EXPECT_EQ(read_all(loader_of(portion_of(all_, 0, 0.29), {})), counting(0, 29));
  EXPECT_EQ(read_all(loader_of(portion_of(all_, 0.29, 1), {})), counting(29, 100));
}

TEST_P(Order, WindowsOfAnySizeAndStrideCrossFiles) {
  for (const auto& [size, stride] : {std::pair{1, 1}, {5, 4}, {7, 1}, {3, 40}, {100, 99}}) {
    Ints expected;
    for (int start = 0; start + size <= 100; start += stride) {
      std::ranges::copy(counting(start, start + size), std::back_inserter(expected));
    }
    EXPECT_EQ(read_all(loader_of(windows_of(all_, size, stride), {size})), expected);
  }
}

TEST_P(Order, WindowsAndPortionsNestEitherWay) {
  EXPECT_EQ(read_all(loader_of(windows_of(portion_of(all_, 0.94, 1), 3, 2), {3})),
            (Ints{94, 95, 96, 96, 97, 98}));
  EXPECT_EQ(read_all(loader_of(portion_of(windows_of(all_, 2, 10), 0.8, 1), {2})),
            (Ints{80, 81, 90, 91}));
}

TEST_P(Order, AWindowKnowsWhereItStarts) {
  Loader loader = open(loader_of(windows_of(all_, 20, 11), {20}));
  const std::string unit = GetParam() == "text" ? "byte" : "line";
  const Batch& batch = loader.next(4);
  EXPECT_EQ(to_string(batch.places[2]), "part-a, the window from " + unit + " 23");
  EXPECT_EQ(to_string(batch.places[3]), "part-d, the window from " + unit + " 3");
}

TEST_P(Order, EachEpochHasItsOwnShuffleOfEveryRecord) {
  LoaderSpec spec = loader_of(all_, {});
  spec.shuffle = spec.infinite = true;
  Loader loader = open(spec, 1);
  const Ints first = elements_of(loader.next(100));
  const Ints second = elements_of(loader.next(100));
  EXPECT_EQ(sorted(first), counting(0, 100));
  EXPECT_EQ(sorted(second), counting(0, 100));
  EXPECT_NE(first, sorted(first));
  EXPECT_NE(first, second);
  EXPECT_NE(first, elements_of(open(spec, 2).next(100)));

  Loader again = open(spec, 1);
  again.restore(again.position(100));
  EXPECT_EQ(elements_of(again.next(100)), second);
}

TEST_P(Order, ShufflingStaysInsideAPortionOfWindows) {
  LoaderSpec spec = loader_of(windows_of(portion_of(all_, 0.2, 0.6), 4, 4), {4});
  spec.shuffle = true;
  const Ints read = read_all(spec);
  EXPECT_EQ(sorted(read), counting(20, 60));
  for (size_t i = 0; i < read.size(); i += 4) EXPECT_EQ(read[i + 3], read[i] + 3);
}

TEST_P(Order, ABufferSmallerThanTheDataVisitsEveryRecordFromAnyStart) {
  const LoaderSpec spec = loader_of(all_, {});
  Opener opener(spec, plugins_);
  for (const int bytes : {1, 360, 400, 3600}) {  // records of 36 bytes
    const SourcePointer source = shuffled(opener.open(0), spec.fields, bytes);
    for (int key = 0; key < 4; ++key) {
      source->reorder(key);
      Batch batch(1);
      batch.append(*source, 0, 1000);
      const Ints whole = elements_of(batch);
      EXPECT_EQ(sorted(whole), counting(0, 100));
      for (const int start : {95, 3, 47}) {
        batch.clear();
        batch.append(*source, start, 1000);
        EXPECT_EQ(elements_of(batch), Ints(whole.begin() + start, whole.end()));
      }
    }
  }
}

TEST_P(Order, AChainIsReorderedByItsParts) {
  std::vector<SourcePointer> parts;
  const std::array specs{loader_of(files("part-a", GetParam()), {}),
                         loader_of(files("part-d", GetParam()), {})};
  std::array openers{Opener(specs[0], plugins_), Opener(specs[1], plugins_)};
  for (Opener& opener : openers) parts.push_back(opener.open(0));
  const SourcePointer source = chain(std::move(parts));
  std::set<int> firsts;
  for (int key = 0; key < 20; ++key) {
    source->reorder(key);
    Batch batch(1);
    EXPECT_EQ(batch.append(*source, 0, 1000), 99);
    firsts.insert(elements_of(batch)[0]);
  }
  EXPECT_EQ(firsts, (std::set{0, 31}));
}

TEST_P(Order, TakeGivesTheSameFirstRecordsInEveryEpoch) {
  EXPECT_EQ(read_all(loader_of(take_of(all_, 1000), {})), counting(0, 100));
  EXPECT_EQ(open(loader_of(take_of(all_, 1000), {})).size(), 100);
  LoaderSpec spec = loader_of(take_of(all_, 40), {});
  spec.shuffle = spec.infinite = true;
  EXPECT_EQ(open(spec).size(), 40);
  Loader loader = open(spec);
  for (int epoch = 0; epoch < 3; ++epoch)
    EXPECT_EQ(sorted(elements_of(loader.next(40))), counting(0, 40));
}

TEST_P(Order, ColumnsStayTogetherAndMustBeAsLong) {
  write("labels", counting(10, 110));
  LoaderSpec spec =
      loader_of({ColumnsSpec{{"label", "x"}, {files("labels", GetParam()), all_}}}, {}, SX_F32);
  spec.fields.push_back({"y", "label", Type(SX_I32, {})});
  spec.shuffle = true;
  {
    Loader loader = open(spec);
    const Batch& batch = loader.next(1000);
    const Ints labels = elements_of(batch, 1);
    EXPECT_EQ(sorted(labels), counting(10, 110));
    for (size_t i = 0; i < labels.size(); ++i)
      EXPECT_EQ(elements_of<float>(batch)[i] + 10, labels[i]);
    EXPECT_EQ(*batch.places[0].file, "labels");
  }
  for (const int count : {99, 101}) {
    write("labels", counting(0, count));
    EXPECT_EQ(failure_reading(spec),
              "the column \"x\" has 100 records, but \"label\" has " + std::to_string(count));
  }
}

TEST_P(Order, AMixtureKeepsItsSharesAndEachPartHasItsOwnEpochs) {
  LoaderSpec spec = loader_of(
      {MixtureSpec{
          {7, 1, 2},
          {files("part-a", GetParam()), files("part-b", GetParam()), files("part-d", GetParam())}}},
      {});
  EXPECT_LT(read_all(spec).size(), 20);  // it ends with its one record of part-b
  spec.infinite = spec.shuffle = true;
  Loader loader = open(spec);
  Ints large;
  for (int batch = 0; batch < 69; ++batch) {
    const Ints read = elements_of(loader.next(10));
    EXPECT_EQ(std::ranges::count_if(read, [](int x) { return x < 30; }), 7);
    std::ranges::copy_if(read, std::back_inserter(large), [](int x) { return x > 30; });
  }
  ASSERT_EQ(large.size(), 2 * 69);
  const Ints first(large.begin(), large.begin() + 69);
  const Ints second(large.begin() + 69, large.end());
  EXPECT_EQ(sorted(first), counting(31, 100));
  EXPECT_EQ(sorted(second), counting(31, 100));
  EXPECT_NE(first, second);
}

TEST_P(Order, NothingToReadIsAnError) {
  const std::string empty = "this source is empty: there is no record in ";
  EXPECT_EQ(failure_reading(loader_of(files("absent-*", GetParam()), {})),
            "no file matches absent-*");
  EXPECT_EQ(failure_reading(loader_of(files("part-c", GetParam()), {})),
            empty + "part-c as " + GetParam());
  EXPECT_EQ(failure_reading(loader_of(windows_of(all_, 101, 100), {101})),
            empty + "windows of 101 every 100 in part-* as " + GetParam());
}

TEST_F(Loading, WindowsPackRecordsOfAnyLength) {
  write_file("a", "{\"x\": [0, 1, 2]}\n{\"x\": []}\n{\"x\": [3]}\n{\"x\": [4, 5, 6, 7, 8, 9]}");
  EXPECT_EQ(read_all(loader_of(windows_of(files("a", "jsonl"), 3, 3), {3})), counting(0, 9));
}

TEST_F(Loading, WindowsRefuseWhatTheyCannotCut) {
  write_file("a", R"({"x": [1, 2, 3], "y": [1, 2]})");
  LoaderSpec spec = loader_of(windows_of(files("a", "jsonl"), 2, 1), {3});
  EXPECT_EQ(failure_reading(spec), "field :x has the :shape [3], but the windows have the :size 2");
  spec.fields = {{"x", "", Type(SX_I32, {2})}, {"y", "", Type(SX_U8, {2})}};
  EXPECT_EQ(failure_reading(spec),
            "a, line 1: :x has 3 tokens but :y has 2, so they cannot share windows");

  write_file("t1",
             safetensors_file(R"({"x":{"dtype":"U8","shape":[2,1],"data_offsets":[0,2]}})", "ab"));
  write_file("t2",
             safetensors_file(R"({"x":{"dtype":"U8","shape":[1,2],"data_offsets":[0,2]}})", "cd"));
  EXPECT_EQ(failure_reading(loader_of(windows_of(files("t?", "safetensors"), 2, 1), {2})),
            "t2, record 1: has 2 tokens, but the records of the first file have 1");
}

TEST_F(Loading, ShufflesTheWindowsOfAHugeFileAtOnce) {
  write_file("huge", "");
  fs::resize_file("huge", int64_t{10} << 30);  // sparse
  LoaderSpec spec = loader_of(windows_of(files("huge", "text"), 65, 1), {65});
  spec.shuffle = true;
  Loader loader = open(spec);
  EXPECT_EQ(loader.known_size(), (int64_t{10} << 30) - 64);
  EXPECT_GT(std::ranges::max(loader.next(16).places, {}, &Place::number).number, int64_t{1} << 32);
}

TEST(Permutation, EveryOrderOfAFewRecordsIsAsLikely) {
  std::map<std::array<int64_t, 4>, int> counts;
  for (int key = 0; key < 24'000; ++key) {
    const Permutation order(4, random_bits(0, key));
    ++counts[{order(0), order(1), order(2), order(3)}];
  }
  EXPECT_EQ(counts.size(), 24);
  for (const auto& [order, count] : counts) EXPECT_NEAR(count, 1000, 130);
}

TEST(Describe, SaysTheOrderInWords) {
  LoaderSpec spec = loader_of(windows_of(portion_of(files("a.txt", "text"), 0, 0.9), 65, 64), {65});
  EXPECT_EQ(describe(spec),
            "batches of 1 from windows of 65 every 64 in 0% to 90% of a.txt as text; "
            "in file order; read once");
}

}  // namespace
}  // namespace sx::data
