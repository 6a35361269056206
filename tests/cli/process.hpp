// Runs the sexpgpu executable as a user would.
#pragma once

#include <gmock/gmock.h>
#include <spawn.h>
#include <sys/wait.h>

#include <thread>

#include "tests/support/scratch.hpp"

namespace sx::test {

// The flags for a device that works while the host goes on.
constexpr const char* queued =
    "--plugin-path '" SEXPGPU_BUILD_FOLDER "/tests/cli/plugins' --device queued";

struct Ended {
  int status = 0;  // negative if killed by a signal
  std::string out;
  std::string err;
};

class Process {
 public:
  // `arguments` and `before`, such as "NAME=value", are shell text.
  explicit Process(const std::string& arguments, const std::string& before = "") {
    std::string line = "unset SEXPGPU_DEVICE SEXPGPU_PLUGIN_PATH; " + before + " exec '" +
                       SEXPGPU_BUILD_FOLDER "/bin/sexpgpu' >" + log_ + ".out 2>" + log_ + ".err " +
                       arguments;
    std::string shell = "/bin/sh";
    std::string flag = "-c";
    const std::array<char*, 4> words{shell.data(), flag.data(), line.data(), nullptr};
    EXPECT_EQ(posix_spawn(&id_, shell.c_str(), nullptr, nullptr, words.data(), environ), 0);
  }

  void signal(int number) const { kill(id_, number); }

  // Until `words` are on its stderr.
  void wait_to_say(const std::string& words) const {
    for (int tries = 0; tries < 60000; ++tries) {
      if (read_file(log_ + ".err").find(words) != std::string::npos) return;
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    ADD_FAILURE() << "it never said: " << words;
  }

  Ended wait() const {
    int status = 0;
    waitpid(id_, &status, 0);
    return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), take(log_ + ".out"),
            take(log_ + ".err")};
  }

 private:
  static std::string take(const fs::path& path) {
    std::string text = read_file(path);
    fs::remove(path);
    return text;
  }

  static inline int count = 0;
  std::string log_ = ".log-" + std::to_string(++count);
  pid_t id_ = 0;
};

inline Ended sexpgpu(const std::string& arguments, const std::string& before = "") {
  return Process(arguments, before).wait();
}

// A scratch folder with the quickstart in it.
class Quickstart : public InScratchFolder {
 protected:
  Quickstart() {
    fs::create_directory("data");
    fs::copy(SEXPGPU_SOURCE_FOLDER "/examples/minimal.sx", ".");
    fs::copy(SEXPGPU_SOURCE_FOLDER "/examples/data/tiny-train.jsonl.gz", "data");
  }

  static void edit(const std::string& from, const std::string& to) {
    std::string text = read_file("minimal.sx");
    write_file("minimal.sx", text.replace(text.find(from), from.size(), to));
  }

  // Trains on `count` records of zeros instead, but for a `value` at the start of line `line`.
  static void use_records(int count, int line = 0, const std::string& value = "") {
    edit(R"("data/tiny-train.jsonl.gz"] :encoding "jsonl.gz")", R"("ids.jsonl"])");
    std::string text;
    for (int i = 1; i <= count; ++i) {
      text +=
          R"({"input_ids": [)" + (i == line ? value : "0") + ",0,0,0,0,0,0,0,0,0,0,0,0,0,0,0,0]}\n";
    }
    write_file("ids.jsonl", text);
  }
};

// A checkpoint's tensors, without its header and checksum.
inline std::string states_in(const fs::path& checkpoint) {
  const std::string bytes = read_file(checkpoint);
  uint64_t header = 0;
  bytes.copy(reinterpret_cast<char*>(&header), sizeof header);
  return bytes.substr(8 + header, bytes.size() - header - 16);
}

// The values of one key in a metrics file.
inline std::vector<double> metric(const fs::path& path, const std::string& name) {
  const std::string text = read_file(path);
  const std::string key = '"' + name + "\": ";
  std::vector<double> values;
  for (size_t at = text.find(key); at != std::string::npos; at = text.find(key, at + 1)) {
    values.push_back(std::strtod(&text[at + key.size()], nullptr));
  }
  return values;
}

}  // namespace sx::test
