// Starts sexpgpu's ranks with the real mpirun, on shared memory and loopback alone.
#pragma once

#include "tests/cli/process.hpp"

namespace sx::test {

// What comes before the executable in a Process. Rank N runs `each`, which is shell text, and
// leaves its process id in pid.N.
inline std::string mpirun(int ranks, const std::string& each = "", int seconds_to_kill = 0) {
  return "HWLOC_COMPONENTS=-gl,-opencl exec mpirun --allow-run-as-root --host localhost:8 "
         "--bind-to none --mca plm isolated --mca pml ob1 --mca btl self,vader "
         "--mca oob_tcp_if_include lo --mca btl_vader_single_copy_mechanism none "
         "--mca mpi_yield_when_idle 1 --timeout 120 --mca odls_base_sigkill_timeout " +
         std::to_string(seconds_to_kill) + " -n " + std::to_string(ranks) +
         " sh -c 'rank=$OMPI_COMM_WORLD_RANK; echo $$ >pid.$rank; " + each + "\n\"$@\"' sh";
}

// Six microbatches of two records, whose numbers are metrics too. A record has `n mod 5` targets
// that count, and those numbered 25 to 30 have none.
class Counting : public InScratchFolder {
 protected:
  Counting() {
    write_records("train.jsonl", 60);
    write_records("eval.jsonl", 23);
    write_file("count.sx", R"(
      (require "sexpgpu/nn" batch-norm cross-entropy dropout embedding linear sequential)
      (require "sexpgpu/optim" frozen group groups sgd)
      (defvar steps 8)
      (defvar every 4)
      (defvar shuffle true)
      (defvar infinite true)
      (defvar rate 0.3)
      (defvar wide false)
      (defun records (file &key shuffle infinite)
        (loader :sources [(files [file])] :batch-size 2 :shuffle shuffle :infinite infinite
                :fields [(field :n :dtype :f32 :shape []) (field :ids :dtype :i32 :shape [4])
                         (field :labels :dtype :i32 :shape [4])]))
      (defvar train-loader (records "train.jsonl" :shuffle shuffle :infinite infinite))
      (defvar eval-loader (records "eval.jsonl"))
      (defun prepare (batch)
        (list :inputs (field batch :ids) :targets [(field batch :labels) (field batch :n)]))
      (defvar model
        (sequential (embedding 16 8) (lambda (x) (dropout x 0.25)) (batch-norm 4)
                    (if wide
                        (sequential (linear 8 2048) (linear 2048 2048) (linear 2048 16))
                        (linear 8 16))))
      (defun objective (logits targets)
        (let (([labels n] targets))
          (list :loss (cross-entropy logits labels :ignore -1) :n n :square (* n n)
                :noise (uniform (shape n)))))
      (defvar plain (sgd :lr rate :momentum 0.5))
      (defvar optimizer (if wide (groups (group frozen :name "3.0") (group plain)) plain))
      (defrun :steps steps :microbatches 6 :clip-norm 0.5 :eval-every every :seed 3))");
  }

  // Line `bad` has an id of `value`.
  static void write_records(const fs::path& path, int count, int bad = 0,
                            const std::string& value = "") {
    std::ostringstream text;
    for (int n = 1; n <= count; ++n) {
      text << R"({"n": )" << n << R"(, "ids": [)" << (n == bad ? value : std::to_string(n % 16));
      for (int i = 1; i < 4; ++i) text << ", " << n * i % 13;
      text << R"(], "labels": [)";
      const int targets = n >= 25 && n <= 30 ? 0 : n % 5;
      for (int i = 0; i < 4; ++i) text << (i > 0 ? ", " : "") << (i < targets ? (n + i) % 16 : -1);
      text << "]}\n";
    }
    write_file(path, text.str());
  }

  static std::string run(const std::string& flags) { return "run count.sx --threads 1 " + flags; }

  static void expect_alike(const fs::path& folder, const fs::path& reference) {
    for (const char* name :
         {"step", "train/loss", "train/grad-norm", "train/n", "train/square", "eval/loss", "eval/n",
          "eval/square", "eval/noise", "counter/records"}) {
      const std::vector<double> found = metric(folder / "metrics.jsonl", name);
      const std::vector<double> expected = metric(reference / "metrics.jsonl", name);
      ASSERT_FALSE(expected.empty()) << name;
      ASSERT_EQ(found.size(), expected.size()) << name;
      for (size_t i = 0; i < found.size(); ++i)
        EXPECT_NEAR(found[i], expected[i], 1e-5 * expected[i]) << name << " in line " << i + 1;
    }
  }

  static void expect_same_states(const fs::path& folder, const fs::path& reference, int step) {
    const auto states = [&](const fs::path& run) {
      const std::string bytes =
          states_in(run / ("checkpoint-0000000" + std::to_string(step) + ".safetensors"));
      std::vector<float> values(bytes.size() / sizeof(float));
      bytes.copy(reinterpret_cast<char*>(values.data()), values.size() * sizeof(float));
      return values;
    };
    EXPECT_THAT(states(folder), testing::Pointwise(testing::FloatNear(1e-5F), states(reference)));
  }
};

inline int times_said(const std::string& text, const std::string& words) {
  int count = 0;
  for (size_t at = text.find(words); at != std::string::npos; at = text.find(words, at + 1))
    ++count;
  return count;
}

}  // namespace sx::test
