// For tests that make files.
#pragma once

#include <gtest/gtest.h>

#include <filesystem>
#include <fstream>
#include <set>
#include <string>
#include <vector>

namespace sx::test {

namespace fs = std::filesystem;

// Runs each test in an empty folder of its own, so that messages hold short, fixed paths.
class InScratchFolder : public testing::Test {
 protected:
  InScratchFolder() {
    std::string pattern = fs::temp_directory_path() / "sexpgpu-test-XXXXXX";
    folder_ = fs::canonical(mkdtemp(pattern.data()));
    fs::current_path(folder_);
  }

  ~InScratchFolder() override {
    fs::current_path(previous_);
    fs::remove_all(folder_);
  }

 private:
  fs::path previous_ = fs::current_path();
  fs::path folder_;
};

inline void write_file(const fs::path& path, std::string_view bytes) {
  fs::create_directories(fs::absolute(path).parent_path());
  std::ofstream(path, std::ios::binary) << bytes;
}

inline std::string read_file(const fs::path& path) {
  std::ifstream file(path, std::ios::binary);
  return {std::istreambuf_iterator<char>(file), {}};
}

using Names = std::set<std::string>;

inline Names names_in(const fs::path& folder) {
  Names names;
  for (const auto& entry : fs::directory_iterator(folder)) names.insert(entry.path().filename());
  return names;
}

template <class Element>
std::string bytes_of(const std::vector<Element>& elements) {
  return {reinterpret_cast<const char*>(elements.data()), elements.size() * sizeof(Element)};
}

// A safetensors file with a header written by hand.
inline std::string safetensors_file(const std::string& header, const std::string& data) {
  return bytes_of<uint64_t>({header.size()}) + header + data;
}

// The message of what `action` throws.
template <class Action>
std::string failure_of(const Action& action) {
  try {
    action();
  } catch (const std::runtime_error& failure) {
    return failure.what();
  }
  return "no failure";
}

}  // namespace sx::test
