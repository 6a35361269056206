// Compares error messages with those recorded in a file of cases:
//
//   === a title
//   a program
//   ---
//   its message
//
// To record them anew, run the test with SEXPGPU_UPDATE_SNAPSHOTS=1 and read the difference.
#pragma once

#include "core/lang/diagnostic.hpp"
#include "tests/support/scratch.hpp"

namespace sx::test {

// `run` takes a program, and must throw.
template <class Run>
void expect_snapshots(const std::string& file, const Run& run) {
  const fs::path path = fs::path(SEXPGPU_SOURCE_FOLDER) / file;
  const std::string cases = read_file(path);
  ASSERT_TRUE(cases.starts_with("=== ")) << path;
  const bool is_updating = std::getenv("SEXPGPU_UPDATE_SNAPSHOTS") != nullptr;
  std::string updated;
  for (size_t title = 0; title < cases.size();) {
    const size_t program = cases.find('\n', title) + 1;
    const size_t rule = cases.find("\n---\n", title) + 1;
    const size_t message = rule + 4;
    const size_t end = std::min(cases.find("\n=== ", rule), cases.size() - 1) + 1;
    SCOPED_TRACE(cases.substr(title, program - title));
    ASSERT_GT(rule, title);
    std::string actual;
    try {
      run(cases.substr(program, rule - program));
      ADD_FAILURE() << "no error";
    } catch (const Error& error) {
      actual = lang::render(error, false);
    }
    if (!is_updating) {
      EXPECT_EQ(actual, cases.substr(message, end - message));
    }
    updated += cases.substr(title, message - title) + actual;
    title = end;
  }
  if (is_updating) write_file(path, updated);
}

}  // namespace sx::test
