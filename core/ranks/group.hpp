// The processes that train one experiment together. Without a launcher, that is this one alone.
//
// Every exchange starts with a meeting of all the ranks, and one that has failed goes to a meeting
// too. So the others hear of it at their next exchange, whichever that is, and none waits for ever.
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "core/base/error.hpp"

namespace sx::host {
class Plugins;
}

namespace sx::ranks {

// Another rank has failed, and knows why.
struct PeerFailure : Error {
  PeerFailure() : Error("another rank has failed") {}
};

class Group {
 public:
  Group() = default;
  // Joins the launcher's other processes, if there is one, or throws an Error.
  Group(host::Plugins& plugins, const std::string& device);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  bool is_launched() const { return table_ != nullptr; }
  int64_t rank() const { return rank_; }
  int64_t size() const { return size_; }
  bool is_leader() const { return rank_ == 0; }  // which prints and writes

  // Runs `work` on every rank, and waits for them all. If any fails, exactly one throws the cause.
  void together(const std::function<void()>& work);

  // Gives the sum of the ranks' numbers. `signal` is one that asks this rank to stop, or 0.
  int64_t meet(int64_t number = 0, int signal = 0);

  // The first signal brought to a meeting, or 0. It is the same on every rank.
  int signal() const { return signal_; }

  // Each rank's values in turn. All must give as many.
  template <class Value>
  std::vector<Value> gather(const std::vector<Value>& own) {
    meet();
    return gather_now(std::span(own));
  }

  void take_from_leader(void* data, size_t bytes);

  // Once the device is open.
  void connect();

  // For a rank that has dropped out in the middle of a step, and so can meet nobody. Its exit makes
  // the launcher end the rest.
  void abandon() { is_abandoned_ = true; }

  const sx_collective& table() const { return *table_; }
  sx_group* handle() const { return handle_; }

 private:
  template <class Value>
  std::vector<Value> gather_now(std::span<const Value> own) {
    std::vector<Value> all(own.size() * size_);
    gather_bytes(own.data(), all.data(), own.size_bytes());
    return all;
  }

  void gather_bytes(const void* own, void* all, size_t bytes);
  bool attend(int64_t& number, int signal, bool has_failed);
  bool is_first_with_cause(bool has_cause);

  template <class Function, class... Arguments>
  void call(Function* function, Arguments... arguments);

  const sx_collective* table_ = nullptr;
  sx_group* handle_ = nullptr;
  uint32_t rank_ = 0;
  uint32_t size_ = 1;
  int signal_ = 0;
  bool all_know_of_failure_ = false;
  bool is_abandoned_ = false;
};

}  // namespace sx::ranks
