#include "core/ranks/group.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "core/host/call.hpp"
#include "core/host/plugins.hpp"
#include "core/ranks/launcher.hpp"
#include "core/ranks/placement.hpp"

namespace sx::ranks {

Group::Group(host::Plugins& plugins, const std::string& device) {
  const std::optional<Launch> launch = find_launch();
  if (!launch) return;
  const auto refuse = [&](std::string_view reason) {
    throw Error(fmt::format("{} is {}, but these processes cannot train together: {}",
                            launch->variable, launch->ranks, reason));
  };
  try {
    table_ = &plugins.collective(device);
    if (!offers_pmi()) {
      throw Error(
          fmt::format("MPI cannot find them\n  start them with Open MPI's mpirun, or srun "
                      "--mpi=pmix; for separate runs, unset {}",
                      launch->variable));
    }
    host::call(table_->open, &handle_, &rank_, &size_);
  } catch (const Error& failure) {
    refuse(failure.what());
  }
  if (size() == launch->ranks) return;
  table_->close(handle_);
  refuse(fmt::format(
      "MPI finds {} of them\n  start them with Open MPI's mpirun, or srun --mpi=pmix", size_));
}

Group::~Group() {
  if (is_launched() && !is_abandoned_) table_->close(handle_);
}

template <class Function, class... Arguments>
void Group::call(Function* function, Arguments... arguments) {
  try {
    host::call(function, handle_, arguments...);
  } catch (const Error&) {
    abandon();
    throw;
  }
}

void Group::together(const std::function<void()>& work) {
  try {
    work();
    meet();
  } catch (const PeerFailure&) {
    if (is_first_with_cause(false)) throw;
  } catch (...) {
    if (!is_first_with_cause(true)) return;
    if (!is_leader()) fmt::print(stderr, "rank {} of {}, on {}:\n", rank_, size_, host_name());
    throw;
  }
}

bool Group::is_first_with_cause(bool has_cause) {
  if (is_abandoned_) return true;
  int64_t unused = 0;
  if (!all_know_of_failure_) attend(unused, 0, true);
  const auto causes = gather_now<char>(std::array{char(has_cause)});
  return (std::ranges::find(causes, 1) - causes.begin()) % size() == rank();
}

int64_t Group::meet(int64_t number, int signal) {
  if (all_know_of_failure_ || !attend(number, signal, false)) throw PeerFailure();
  return number;
}

bool Group::attend(int64_t& number, int signal, bool has_failed) {
  struct Word {
    int64_t number;
    int32_t signal, has_failed;
  };
  const auto words = gather_now<Word>(std::array{Word{number, signal, has_failed}});
  number = 0;
  for (const Word& word : words) {
    number += word.number;
    if (signal_ == 0) signal_ = word.signal;
    all_know_of_failure_ |= word.has_failed != 0;
  }
  return !all_know_of_failure_;
}

void Group::gather_bytes(const void* own, void* all, size_t bytes) {
  if (is_launched()) return call(table_->gather, own, all, bytes);
  std::memcpy(all, own, bytes);
}

void Group::take_from_leader(void* data, size_t bytes) {
  meet();
  if (is_launched()) call(table_->broadcast, data, bytes);
}

void Group::connect() {
  meet();
  if (is_launched()) call(table_->connect);
}

}  // namespace sx::ranks
