#include "core/train/followers.hpp"

#include <fmt/core.h>

#include "core/base/digest.hpp"

namespace sx::train {

void expect_one_run(ranks::Group& group, const runs::Manifest& manifest,
                    const experiment::Program& share) {
  if (group.size() == 1) return;
  constexpr int64_t most_bytes_compared = 256 << 20;
  Digest run, data;
  run.add(std::to_string(manifest.last_step)).add(*share.graph);
  for (const auto& [name, value] : manifest.identity.settings) run.add(value);
  for (const auto& [name, digest] : manifest.identity.graphs) run.add(digest);
  int64_t compared = 0;
  for (runs::Fingerprint file : manifest.identity.data) {
    if (compared < most_bytes_compared) compared += file.read_on();
    data.add(fmt::format("{} {} ", file.size, file.hash));
  }
  for (const auto& [digest, what] :
       {std::pair(run, "another experiment, or other flags,"), {data, "other data files"}}) {
    if (group.gather<uint64_t>({digest.value()})[0] != digest.value())
      throw Error(fmt::format("this rank has {} than rank 0", what));
  }
}

void follow_leader(ranks::Group& group, const weights::States& states, runs::Bookmark& bookmark) {
  if (group.size() == 1) return;
  std::string& position = bookmark.data_position;
  const std::vector<int64_t> numbers =
      group.gather<int64_t>({bookmark.result.steps, bookmark.result.records, std::ssize(position)});
  bookmark.result.steps = numbers[0];
  bookmark.result.records = numbers[1];
  position.resize(numbers[2]);
  group.take_from_leader(position.data(), position.size());

  std::vector<char> elements;
  for (size_t i = 0; i < states.list.size(); ++i) {
    const auto bytes = size_t(states.list[i].type.bytes());
    elements.resize(std::max(elements.size(), bytes));
    if (group.is_leader()) states.device.download(elements.data(), states.buffers[i], bytes);
    group.take_from_leader(elements.data(), bytes);
    if (!group.is_leader()) states.device.upload(states.buffers[i], elements.data(), bytes);
  }
}

}  // namespace sx::train
