#include "support/resources.hpp"
#include "tests/ranks/launch.hpp"

namespace sx::test {
namespace {

using testing::ContainsRegex;
using testing::Each;
using testing::HasSubstr;

class Ranks : public Counting {
 protected:
  static void succeed(const std::string& flags, const std::string& before = "") {
    const Ended ended = sexpgpu(run(flags), before);
    ASSERT_EQ(ended.status, 0) << ended.err;
    EXPECT_EQ(times_said(ended.out, "done: "), 1);
  }

  // What a run said, once, as it failed.
  static std::string failure(const std::string& flags, const std::string& before = "") {
    const Ended ended = sexpgpu(run(flags), before);
    EXPECT_EQ(ended.status, 1) << ended.err;
    EXPECT_EQ(times_said(ended.err, "error: "), 1) << ended.err;
    return ended.err;
  }

  // Line 35 is in the last microbatch of the last rank.
  static void expect_bad_record_named(const std::string& value, const std::string& flags,
                                      const std::string& before) {
    write_records("train.jsonl", 60, 35, value);
    const std::string err = failure("--out out --fresh --set shuffle=false " + flags, before);
    EXPECT_THAT(err, ContainsRegex("train.jsonl, line 35.*" + value));
    ASSERT_EQ(saved_step(err), 2);
    failure("--out alone --fresh --set shuffle=false");
    expect_same_states("out", "alone", 2);
  }

  static void signal_rank(int rank, int signal) {
    kill(std::stoi(read_file("pid." + std::to_string(rank))), signal);
  }

  static int64_t saved_step(const std::string& err) {
    const std::string words = "saved step ";
    return std::stoll(err.substr(err.rfind(words) + words.size()));
  }
};

TEST_F(Ranks, OnOneMachineShareItsMemory) {
  // The weights and their momentum take three fifths of it.
  const std::string rows = std::to_string(support::usable_memory() * 3 / 5 / (2 * 8 * 4));
  std::string text = read_file("count.sx");
  write_file("count.sx", text.replace(text.find("(embedding 16") + 11, 2, rows));
  // Were the check to miss it, these weights would stop the run before it used that much.
  EXPECT_THAT(failure("--out none --weights eval.jsonl", mpirun(2)),
              ContainsRegex("count.sx:.* of memory, but 2 ranks share the machine's"));
}

// With shuffling, dropout, masked targets, clipping, batch norm and evaluation.
TEST_F(Ranks, AnyNumberGivesTheResultsOfOneProcess) {
  succeed("--out alone");
  for (const int ranks : {1, 2, 3, 6}) {
    SCOPED_TRACE(ranks);
    const std::string folder = "of-" + std::to_string(ranks);
    succeed("--out " + folder, mpirun(ranks));
    expect_alike(folder, "alone");
    expect_same_states(folder, "alone", 8);
    EXPECT_THAT(metric(folder + "/run.json", "ranks"), testing::ElementsAre(ranks));
    // The mean of 1 to 23, in eleven batches and a half.
    EXPECT_THAT(metric(folder + "/metrics.jsonl", "eval/n"), Each(testing::DoubleNear(12, 1e-5)));
  }
}

// In file order, the first rank of two has no target in step 3.
TEST_F(Ranks, ReadTheirOwnPartsAndWeighTargetsEqually) {
  succeed("--out alone --set shuffle=false");
  succeed("--out two --set shuffle=false --memory-limit 1G", mpirun(2));
  expect_alike("two", "alone");
  EXPECT_THAT(metric("two/metrics.jsonl", "train/n"),
              testing::Pointwise(testing::DoubleNear(1e-4),
                                 {6.5, 18.5, 30.5, 42.5, 54.5, 6.5, 18.5, 30.5}));
}

// The widest matrix fills a bucket, so the layers before it go in a second.
TEST_F(Ranks, SumSeveralBucketsAroundFrozenParameters) {
  const std::string flags = " --set wide=true --set rate=0.01 --steps 2";
  const std::string kernels = sexpgpu("explain count.sx --kernels --ranks 2 --set wide=true").out;
  EXPECT_EQ(times_said(kernels, "start-sum"), 2);
  succeed("--out alone" + flags);
  succeed("--out two" + flags, mpirun(2));
  expect_alike("two", "alone");
}

TEST_F(Ranks, ACheckpointResumesAtAnyNumber) {
  succeed("--out alone");
  succeed("--out mixed --steps 4", mpirun(3));
  succeed("--out mixed", mpirun(2));
  expect_alike("mixed", "alone");
  EXPECT_THAT(sexpgpu(run("--out mixed"), mpirun(2)).err, HasSubstr("already holds this run"));
}

TEST_F(Ranks, AllStopWhereTheDataEnds) {
  write_records("train.jsonl", 43);
  const std::string err = failure("--out out --set infinite=false", mpirun(2));
  EXPECT_THAT(err, HasSubstr("step 4 needs 12 records, but the loader has only 7 of its 43 left"));
  EXPECT_EQ(saved_step(err), 3);
}

TEST_F(Ranks, ABadRecordIsNamedAndTheStepsBeforeItAreKept) {
  expect_bad_record_named("1.5", "", mpirun(2));  // by the loader
  expect_bad_record_named("99", "", mpirun(2));   // by the device
  EXPECT_THAT(failure("--out out --set shuffle=false", mpirun(2)), HasSubstr("after step 2"));

  write_records("train.jsonl", 60);
  EXPECT_THAT(failure("--out out --set shuffle=false", mpirun(2)), HasSubstr("--changed-data"));
  succeed("--out out --set shuffle=false --changed-data --steps 4", mpirun(2));
  succeed("--out out --set shuffle=false", mpirun(2));
  succeed("--out clean --set shuffle=false");
  expect_same_states("out", "clean", 8);
}

TEST_F(Ranks, ABadRecordInEvaluationIsNamed) {
  write_records("eval.jsonl", 23, 7, "99");
  const std::string err = failure("--out out", mpirun(2));
  EXPECT_THAT(err, ContainsRegex("rank 1 of 2.*eval.jsonl, line 7.*99"));
  EXPECT_EQ(saved_step(err), 4);
}

TEST_F(Ranks, AValueThatIsNotFiniteIsTraced) {
  EXPECT_THAT(failure("--out out --set rate=1e30", mpirun(2)),
              HasSubstr("the first value that is not finite comes from"));
}

TEST_F(Ranks, SignalsLeaveACheckpointAndAKillLeavesTheLast) {
  // It prints little, since mpirun reads nothing between a SIGTERM and passing it on.
  const std::string command = run("--out out --set steps=1000000 --set every=1000000");
  int64_t step = 0;
  for (const int signal : {SIGTERM, SIGKILL, SIGUSR1}) {
    const Process launcher(command, mpirun(2, "", signal == SIGTERM ? 1 : 0));
    if (step > 0) launcher.wait_to_say("after step " + std::to_string(step) + "\n");
    launcher.wait_to_say("/1000000  loss");
    signal == SIGKILL ? signal_rank(1, signal) : launcher.signal(signal);
    const Ended ended = launcher.wait();
    EXPECT_NE(ended.status, 0);
    if (signal == SIGKILL) {
      EXPECT_THAT(ended.err + ended.out, ContainsRegex("rank 1 .* signal 9"));
      continue;
    }
    EXPECT_EQ(times_said(ended.err, "stopped by SIG"), 1) << ended.err;
    step = saved_step(ended.err);
  }
  EXPECT_EQ(std::ssize(metric("out/metrics.jsonl", "train/loss")), step);
}

TEST_F(Ranks, MustHaveOneExperiment) {
  EXPECT_THAT(failure("--out out", mpirun(2, R"(set -- "$@" --set rate=0.$rank)")),
              HasSubstr("another experiment"));
  EXPECT_THAT(failure("--out out", mpirun(2, R"([ $rank = 0 ] || set -- "$@" --memory-limit 1G)")),
              HasSubstr("other flags"));
  fs::create_directory("1");
  for (const char* file : {"count.sx", "eval.jsonl"}) fs::copy(file, "1");
  write_records("1/train.jsonl", 60, 1, "2");
  EXPECT_THAT(failure("--out out", mpirun(2, "[ $rank = 0 ] || cd 1")), HasSubstr("other data"));
  EXPECT_FALSE(fs::exists("out"));
}

TEST_F(Ranks, NeverTrainAsSeparateJobs) {
  EXPECT_THAT(failure("--device interp", "SLURM_STEP_NUM_TASKS=2"),
              ContainsRegex("SLURM_STEP_NUM_TASKS is 2.*there is no collective `interp`"));
  EXPECT_THAT(failure("", "SLURM_STEP_NUM_TASKS=2"), HasSubstr("unset SLURM_STEP_NUM_TASKS"));
  EXPECT_THAT(failure("", mpirun(1, "export OMPI_COMM_WORLD_SIZE=2")),
              HasSubstr("MPI finds 1 of them"));
  EXPECT_FALSE(fs::exists("runs"));
  succeed("--device interp --steps 1", "SLURM_STEP_NUM_TASKS=1");
}

TEST_F(Ranks, NeedAnMpiThatAllowsThreads) {
  const std::string preload =
      "export ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=" SEXPGPU_BUILD_FOLDER
      "/tests/ranks/libsingle-threaded-mpi.so";
  EXPECT_THAT(failure("", mpirun(1, preload)), HasSubstr("cannot be called from several threads"));
}

TEST_F(Ranks, AnUnevenSplitSuggestsAnEvenOne) {
  EXPECT_THAT(failure("", mpirun(4)), HasSubstr(":batch-size 1 with :microbatches 12 would do"));
  EXPECT_THAT(
      sexpgpu("explain count.sx --ranks 5").err,
      HasSubstr(":batch-size 2 with :microbatches 5 would do, and makes a step 10 records"));
}

#ifdef HAS_NCCL
std::string on_emulated_gpus(int count) {
  return "EMULATED_GPUS=" + std::to_string(count) +
         " SEXPGPU_CUDA_PATH='" SEXPGPU_BUILD_FOLDER "/tests/ranks:" SEXPGPU_BUILD_FOLDER
         "/tests/cuda/emulated' ";
}

TEST_F(Ranks, TrainAndStopTogetherOnEmulatedGpus) {
  succeed("--out alone");
  succeed("--out two --device cuda", on_emulated_gpus(2) + mpirun(2));
  expect_alike("two", "alone");
  expect_bad_record_named("99", "--device cuda", on_emulated_gpus(2) + mpirun(2));
}

TEST_F(Ranks, EachTakesItsOwnGpu) {
  EXPECT_THAT(failure("--device cuda", on_emulated_gpus(2) + mpirun(3)),
              ContainsRegex("rank 2 of 3.*there is no cuda:2"));
  for (const auto& [device, gpus] : {std::pair{"cuda", 1}, {"cuda:1", 2}}) {
    const Ended ended =
        sexpgpu(run(std::string("--device ") + device), on_emulated_gpus(gpus) + mpirun(2));
    EXPECT_EQ(ended.status, 1);
    EXPECT_THAT(ended.err, HasSubstr("ranks 0 and 1 are on the same GPU"));
  }
}
#endif

using Explain = Quickstart;

TEST_F(Explain, CountsWhatARankSends) {
  const auto number = [](const std::string& json, const std::string& key) {
    return std::stoll(json.substr(json.rfind('"' + key + "\": ") + key.size() + 4));
  };
  const std::string alone = sexpgpu("explain minimal.sx --json").out;
  const std::string shared = sexpgpu("explain minimal.sx --json --ranks 2").out;
  EXPECT_EQ(number(alone, "bytes-sent"), 0);
  EXPECT_EQ(number(shared, "bytes-sent"), number(shared, "parameters") + 4);  // and the loss
  EXPECT_EQ(2 * number(shared, "data"), number(alone, "data"));
}

TEST_F(Explain, SumsStartDuringTheBackwardPass) {
  edit(":layers 2 :dim 32", ":layers 2 :dim 640");
  const std::string kernels = sexpgpu("explain minimal.sx --kernels --ranks 2").out;
  ASSERT_THAT(kernels, HasSubstr("start-sum"));
  EXPECT_LT(kernels.find("start-sum"), kernels.rfind("attention-backward"));
}

TEST_F(Explain, RefusesALayerThatChainsTheMicrobatches) {
  edit("(defvar model (gpt :vocab 32 :layers 2 :dim 32 :heads 2))", R"(
    (deflayer drifting ()
      ((table (parameter (zeros [32]))) (shift (buffer (zeros []))))
      (lambda (x)
        (let ((x (reshape (cast x :f32) [4 16 1])))
          (* table (+ x (update-buffer shift (lambda (old) (+ old (mean x)))))))))
    (defvar model (drifting)))");
  EXPECT_THAT(sexpgpu("explain minimal.sx --ranks 2").err, HasSubstr("each reads shift"));
}

}  // namespace
}  // namespace sx::test
