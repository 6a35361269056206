// The manual's pages, taken apart.
#pragma once

#include <string>
#include <vector>

namespace sx::test {

struct Block {
  std::string place;  // file:line
  std::string language;
  std::string text;
};

struct Page {
  explicit Page(const std::string& path_in_source);

  std::string prose;  // all but the blocks
  std::vector<Block> blocks;
};

// Each page's path, from the top of the source.
std::vector<std::string> page_paths();

std::vector<std::string> lines_of(const std::string& text);

// What the first group of `pattern` takes, in each match.
std::vector<std::string> matches_of(const std::string& text, const std::string& pattern);

// Whether `actual` is what a page shows. There, "..." stands for any text, or on a line of its own
// for any lines. Decimals may differ as they do from one processor to another.
bool is_shown_by(const std::string& actual, const std::string& shown);

}  // namespace sx::test
