#include <gmock/gmock.h>

#include <cmath>

#include "core/host/plugins.hpp"
#include "core/runs/checkpoint.hpp"
#include "core/runs/run_folder.hpp"
#include "core/runs/sinks.hpp"
#include "core/weights/states.hpp"
#include "tests/support/scratch.hpp"

namespace sx::runs {
namespace {

using namespace test;

class WithPlugins : public InScratchFolder {
 protected:
  host::Plugins plugins_{std::vector<fs::path>()};
};

class JsonlSink : public WithPlugins {
 protected:
  Sinks open(const fs::path& path) {
    Sinks sinks;
    sinks.open(plugins_.sink("jsonl"), path);
    return sinks;
  }

  const std::string earlier_ = "{\"step\": 1, \"train/loss\": 9}\n";
  const std::string later_ = "{\"step\": 1, \"train/loss\": 2}\n";
};

TEST_F(JsonlSink, FloatsRoundTripAndCountsStayIntegers) {
  open("m").write(7, {{"a", 0.1F}, {"b", 1e6}, {"c", 1e-7}, {"\"d\"", NAN}}, 0);
  EXPECT_EQ(read_file("m"),
            R"({"step": 7, "a": 0.10000000149011612, "b": 1000000, "c": 1e-07, "\"d\"": null})"
            "\n");
}

TEST_F(JsonlSink, ReplacesEarlierMetricsForGoodOnlyOnCommit) {
  write_file("m", earlier_);
  open("m").write(1, {{"train/loss", 2}}, 0);
  EXPECT_EQ(read_file("m"), earlier_);
  {
    Sinks sinks = open("m");
    sinks.open(plugins_.sink("jsonl"), "./m");
    sinks.write(1, {{"train/loss", 2}}, 0);
    EXPECT_EQ(read_file("m"), later_);
    sinks.commit();
  }
  EXPECT_EQ(read_file("m"), later_);
  EXPECT_EQ(names_in("."), Names{"m"});
}

TEST_F(JsonlSink, RefusesAnyOtherFileEvenThroughALink) {
  write_file("data", "{\"step\": 1, \"ids\": [1]}\n");
  fs::create_symlink("data", "link");
  EXPECT_EQ(failure_of([&] { open("link"); }),
            "link exists and is not a metrics file; name another");
  EXPECT_EQ(read_file("data"), "{\"step\": 1, \"ids\": [1]}\n");
}

TEST_F(JsonlSink, LeavesNoEmptyFile) {
  open("m");
  EXPECT_EQ(names_in("."), Names{});
}

TEST_F(WithPlugins, CsvGainsColumnsWithTheFirstEvaluation) {
  Sinks sinks;
  sinks.open(plugins_.sink("csv"), "m");
  sinks.write(1, {{"train/loss", 0.1F}, {"a,\"b", 1e6}}, 0);
  sinks.write(2, {{"train/loss", 2}, {"a,\"b", NAN}}, 0);
  sinks.write(2, {{"eval/loss", 3}}, 0);
  sinks.write(3, {{"train/loss", 1}, {"a,\"b", 4}}, 0);
  sinks.commit();
  EXPECT_EQ(read_file("m"),
            "step,train/loss,\"a,\"\"b\",eval/loss\n"
            "1,0.10000000149011612,1000000,\n2,2,nan,\n2,,,3\n3,1,4,\n");
}

TEST_F(WithPlugins, TensorBoardReplacesOnlyItsOwnEvents) {
  write_file("tb/events.out.tfevents.1.other", "theirs");
  write_file("tb/events.out.tfevents.2.sexpgpu", "brain.Event:2");
  const Names before = names_in("tb");
  const auto write = [&] {
    Sinks sinks;
    sinks.open(plugins_.sink("tensorboard"), "tb");
    sinks.write(300, {{"a", 2}}, 0);
    return sinks;
  };
  write();
  EXPECT_EQ(names_in("tb"), before);
  write().commit();
  fs::remove("tb/events.out.tfevents.1.other");
  ASSERT_EQ(names_in("tb").size(), 1);

  // The length of the event that gives the version, and its checksum.
  const std::string events = read_file(fs::directory_iterator("tb")->path());
  EXPECT_EQ(events.substr(0, 12), bytes_of<uint64_t>({24}) + "\xa3\x7f\x4b\x22");
  EXPECT_THAT(events, testing::HasSubstr("\x10\xac\x02\x2a\x0a\x0a\x08\x0a\x01"
                                         "a\x15" +
                                         bytes_of<float>({2})));
}

class Weights : public WithPlugins {
 protected:
  std::vector<float> values_of(size_t state) {
    std::vector<float> values(states_.list[state].type.count());
    device_.download(values.data(), states_.buffers[state], values.size() * sizeof(float));
    return values;
  }

  void load(const fs::path& path) {
    weights::StoredWeights stored(path, {states_.list[0], states_.list[2], states_.list[3]});
    weights::load_weights(stored, states_);
  }

  std::string failure_loading(const std::string& header, const std::string& data) {
    write_file("w", safetensors_file(header, data));
    return failure_of([&] { load("w"); });
  }

  host::Device device_{plugins_.backend("interp"), {}};
  weights::States states_{device_,
                          {{"a", {SX_F32, {2}}, true},
                           {"a.moment", {SX_F32, {2}}, false},
                           {"b", {SX_F32, {1}}, true},
                           {"c", {SX_F32, {}}, true}}};
};

TEST_F(Weights, AnyFloatsLoadAndOnlyParametersAreSaved) {
  write_file("w", safetensors_file(
                      R"({"a": {"dtype": "F16", "shape": [2], "data_offsets": [0, 4]},
                                       "b": {"dtype": "BF16", "shape": [1], "data_offsets": [4, 6]},
                                       "c": {"dtype": "F64", "shape": [], "data_offsets": [6, 14]}})",
                      bytes_of<uint16_t>({0x3c00, 0xc000, 0x4040}) + bytes_of<double>({0.1})));
  load("w");
  weights::save_weights("saved", states_, 1);
  EXPECT_TRUE(read_file("saved").ends_with(bytes_of<float>({1, -2, 3, 0.1F})));

  device_.upload(states_.buffers[0], std::array<float, 2>{}.data(), 8);
  load("saved");
  EXPECT_THAT(values_of(0), testing::ElementsAre(1, -2));
}

TEST_F(Weights, EveryMismatchIsNamed) {
  EXPECT_EQ(
      failure_loading(R"({"a": {"dtype": "F32", "shape": [1, 2], "data_offsets": [0, 8]},
                                "c": {"dtype": "I32", "shape": [], "data_offsets": [8, 12]},
                                "z": {"dtype": "F32", "shape": [], "data_offsets": [12, 16]}})",
                      std::string(16, 0)),
      "w does not match the model:\n  b is missing\n  z is not in the model\n"
      "  a is [1 2], but the model's is [2]\n  c holds integers, but the model's holds floats");
  EXPECT_EQ(failure_loading(R"({"a": {"dtype": "F32", "shape": [2], "data_offsets": [0, 8]},
                                "b": {"dtype": "F32", "shape": [1], "data_offsets": [8, 12]},
                                "c": {"dtype": "F64", "shape": [], "data_offsets": [12, 20]}})",
                            std::string(12, 0) + bytes_of<double>({1e100})),
            "w: c holds 1e+100, which does not fit :f32");
  EXPECT_EQ(failure_loading("[]", ""), "w: not a safetensors file");
}

TEST_F(Weights, ACheckpointWithImpossibleCountsIsDamaged) {
  const auto reloaded = [&](const Result& result) {
    save_checkpoint("c", states_, {result});
    return load_checkpoint("c", states_).result;
  };
  EXPECT_EQ(reloaded({1, 1, 1e-320}).loss, 1e-320);
  EXPECT_EQ(failure_of([&] { reloaded({1, -1}); }), "c is damaged: its `records` is \"-1\"");
}

TEST(Manifest, IsNotARunsUnlessItsCountsAreCounts) {
  const std::string text = to_json(Manifest{.identity = {.data = {{"a"}}}});
  ASSERT_TRUE(parse_manifest(text));
  const std::string deep = std::string(500'000, '[') + std::string(500'000, ']');
  for (const std::string key : {R"("last-step": )", R"("records": )", R"("hashed": )"}) {
    for (const std::string value : {"-1", "1e308", "9223372036854775808", deep.c_str()}) {
      EXPECT_FALSE(parse_manifest(std::string(text).replace(text.find(key) + key.size(), 1, value)))
          << key << value.substr(0, 20);
    }
  }
}

TEST(Manifest, IsNotARunsIfItsWeightsHaveNoName) {
  std::string text = to_json(Manifest{});
  const std::string none = R"("weights": null)";
  EXPECT_FALSE(parse_manifest(text.replace(text.find(none), none.size(), R"("weights": "")")));
}

class Folder : public InScratchFolder {
 protected:
  static void start_run(const fs::path& path) {
    RunFolder folder(path);
    folder.open();
    folder.write({});
  }

  static std::string refusal() {
    return failure_of([] { RunFolder("out"); });
  }

  const std::string advice_ = "; give --out a new or empty folder";
};

TEST_F(Folder, RefusesWhatItCannotUse) {
  write_file("out/run.json.partial", "{");
  EXPECT_EQ(refusal(), "no failure");
  write_file("out/run.json", "{}");
  EXPECT_EQ(refusal(), "out holds a run.json that is damaged or not a run's" + advice_);
  EXPECT_EQ(failure_of([] { start_run("out/run.json/in"); }),
            "cannot create the folder out/run.json/in: Not a directory");
}

TEST_F(Folder, OfTwoRunsThatStartTogetherOnlyOneHasIt) {
  RunFolder first("out");
  RunFolder second("out");
  EXPECT_EQ(names_in("."), Names{});
  first.open();
  EXPECT_EQ(failure_of([&] { second.open(); }), "out is in use by another run" + advice_);
}

TEST_F(Folder, WithNoStepDoneItLeavesWhatItFound) {
  fs::create_directory("mine");
  start_run("mine");
  start_run("new/deep/");
  EXPECT_EQ(names_in("."), Names{"mine"});
  EXPECT_TRUE(fs::is_empty("mine"));
}

TEST_F(InScratchFolder, AFileHashedOnlyInPartIsKnownByItsModificationTime) {
  write_file("large", std::string(9 << 20, 'x'));
  Fingerprint earlier = Fingerprint::of("large");
  earlier.read_on();
  fs::copy("large", "copy");
  fs::last_write_time("copy", fs::last_write_time("large"));
  EXPECT_EQ(Fingerprint::of("copy").difference_from(earlier), std::nullopt);
  fs::last_write_time("copy", fs::last_write_time("large") + std::chrono::seconds(1));
  EXPECT_NE(Fingerprint::of("copy").difference_from(earlier), std::nullopt);
  earlier.read_on();
  EXPECT_EQ(Fingerprint::of("copy").difference_from(earlier), std::nullopt);
}

}  // namespace
}  // namespace sx::runs
