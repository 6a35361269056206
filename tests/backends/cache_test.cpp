#include "backends/common/cache.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <future>

#include "tests/support/scratch.hpp"

namespace sx::test {
namespace {

class KernelCache : public InScratchFolder {
 protected:
  // Whether it had to be compiled. The code is right either way.
  static bool compiles(const std::string& key, size_t bytes = 100) {
    const std::string code = key + std::string(bytes, 'x');
    bool compiled = false;
    const auto compile = [&] {
      compiled = true;
      return std::string(code);
    };
    EXPECT_TRUE(backend::cached("cache", key, compile) == code);
    return compiled;
  }

  static fs::path entry(const std::string& key) {
    const std::string name = backend::digest(key);
    return fs::path("cache/kernels-" + std::to_string(geteuid())) / name.substr(0, 2) / name;
  }

  static std::vector<std::string> keys_of_one_shard(size_t count) {
    std::vector<std::string> keys;
    for (int i = 0; keys.size() < count; ++i) {
      if (backend::digest(std::to_string(i)).starts_with("00")) keys.push_back(std::to_string(i));
    }
    return keys;
  }

  static void age(const fs::path& file, int hours) {
    fs::last_write_time(file, fs::file_time_type::clock::now() - std::chrono::hours(hours));
  }
};

TEST_F(KernelCache, AnEntryThatCannotBeTrustedIsReplaced) {
  const fs::path file = entry("a");
  std::vector<std::function<void()>> harms{
      [&] { fs::resize_file(file, 0); },
      [&] { fs::resize_file(file, 60); },
      [&] { fs::resize_file(file, int64_t{1} << 36); },
      [&] { write_file(file, read_file(file).replace(50, 1, "y")); },
      [&] { write_file(file, read_file(entry("b"))); },
      [&] { fs::permissions(file, fs::perms::others_write, fs::perm_options::add); },
      [&] { EXPECT_TRUE(fs::remove(file) && mkfifo(file.c_str(), 0600) == 0); }};
  if (geteuid() == 0) harms.emplace_back([&] { EXPECT_EQ(chown(file.c_str(), 1, 1), 0); });
  EXPECT_TRUE(compiles("a") && compiles("b"));
  for (size_t i = 0; i < harms.size(); ++i) {
    harms[i]();
    EXPECT_TRUE(compiles("a")) << i;
    EXPECT_FALSE(compiles("a")) << i;
  }
}

TEST_F(KernelCache, OneThatCannotBeWrittenOnlyCostsTime) {
  write_file("cache", "a file");
  EXPECT_TRUE(compiles("a") && compiles("a"));
  EXPECT_EQ(read_file("cache"), "a file");

  fs::remove("cache");
  write_file(entry("a") / "inside", "");
  EXPECT_TRUE(compiles("a") && compiles("a"));
  EXPECT_EQ(names_in(entry("a").parent_path()), Names{entry("a").filename()});
}

TEST_F(KernelCache, DropsWhatWasUsedLeastRecentlyAndNothingOfTheUsers) {
  const std::vector<std::string> keys = keys_of_one_shard(5);
  const fs::path shard = entry(keys[0]).parent_path();
  write_file(shard / "notes.txt", "mine");
  age(shard / "notes.txt", 100);
  for (int i = 0; i < 4; ++i) {
    compiles(keys[i], 1'000'000);
    age(entry(keys[i]), 10 - i);
  }
  EXPECT_FALSE(compiles(keys[0], 1'000'000));
  EXPECT_TRUE(compiles(keys[4], 1'000'000));
  for (int i = 0; i < 5; ++i) EXPECT_EQ(fs::exists(entry(keys[i])), i != 1) << i;
  EXPECT_EQ(read_file(shard / "notes.txt"), "mine");

  for (const std::string& key : keys_of_one_shard(80)) {
    if (!fs::exists(entry(key))) compiles(key);
  }
  EXPECT_EQ(names_in(shard).size(), 64 + 1);
}

TEST_F(KernelCache, ServesManyWritersWhileItIsTrimmed) {
  const std::vector<std::string> keys = keys_of_one_shard(70);
  std::array<std::future<void>, 4> writers;
  for (std::future<void>& writer : writers) {
    writer = std::async(std::launch::async, [&] {
      for (const std::string& key : keys) compiles(key);
    });
  }
  for (std::future<void>& writer : writers) writer.get();
  for (const fs::path name : names_in(entry(keys[0]).parent_path())) {
    EXPECT_EQ(name.extension(), "");
  }
}

}  // namespace
}  // namespace sx::test
