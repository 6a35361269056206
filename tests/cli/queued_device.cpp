// The `queued` device: `cpu`, but it puts off all work until the host waits for it, as a GPU may.
// It reports how often a wait left it with nothing to do.
//   QUEUED_FAIL_AT   the execution, from 1, that runs and then reports a failure
//   QUEUED_CAPACITY  its memory in bytes
#include <dlfcn.h>

#include <algorithm>
#include <deque>
#include <functional>
#include <memory>
#include <sexpgpu/backend.hpp>
#include <sexpgpu/plugin.hpp>

namespace {

const sx_backend* cpu = nullptr;

int64_t setting(const char* name, int64_t otherwise) {
  const char* value = std::getenv(name);
  return value != nullptr ? std::atoll(value) : otherwise;
}

template <class Function, class... Arguments>
void call(Function function, Arguments... arguments) {
  std::string message;
  const sx_error error{sizeof error, &message, [](void* to, const char* text, const sx_node*) {
                         *static_cast<std::string*>(to) = text;
                       }};
  if (function(arguments..., &error) != SX_OK) throw std::runtime_error(message);
}

class Device {
 public:
  struct Executable {
    const sx_graph* graph;
    sx_executable* inner;
  };

  static void describe(const sx_device_options& options, const sx_program& program,
                       const sx_plan_visitor& visitor) {
    call(cpu->describe, &options, &program, &visitor);
  }

  explicit Device(const sx_device_options& options) { call(cpu->open, &options, &inner_); }

  ~Device() {
    std::fprintf(stderr, "queued: %d stalls\n", stalls_);
    for (sx_executable* executable : executables_) cpu->destroy(inner_, executable);
    for (void* buffer : released_) cpu->release(inner_, buffer);
    cpu->close(inner_);
  }

  static int64_t capacity() { return setting("QUEUED_CAPACITY", INT64_MAX); }

  void* allocate(size_t bytes) {
    void* buffer = nullptr;
    call(cpu->allocate, inner_, bytes, &buffer);
    return buffer;
  }

  void release(void* buffer) { released_.push_back(buffer); }

  void upload(void* buffer, const void* from, size_t bytes) {
    queue_.emplace_back([=, this, copy = std::string(static_cast<const char*>(from), bytes)] {
      call(cpu->upload, inner_, buffer, copy.data(), bytes);
    });
  }

  void download(void* to, const void* buffer, size_t bytes) {
    run_until([] { return false; });
    call(cpu->download, inner_, to, buffer, bytes);
  }

  std::unique_ptr<Executable> compile(const sx_program& program) {
    sx_executable* executable = nullptr;
    call(cpu->compile, inner_, &program, &executable);
    return std::make_unique<Executable>(program.graph, executables_.emplace_back(executable));
  }

  void execute(Executable& it, void* const* inputs, void* const* outputs) {
    queue_.emplace_back([this, it, in = std::vector(inputs, inputs + it.graph->input_count),
                         out = std::vector(outputs, outputs + it.graph->output_count)] {
      call(cpu->execute, inner_, it.inner, in.data(), out.data());
      if (++executions_ == setting("QUEUED_FAIL_AT", 0))
        throw std::runtime_error("the device is lost");
    });
  }

  void synchronize(sx_fault& fault) {
    run_until([] { return false; });
    call(cpu->synchronize, inner_, &fault);
  }

  void post(std::span<void* const> buffers) {
    if (++outstanding_ > 2) throw std::runtime_error("more than two posts are outstanding");
    queue_.emplace_back([this, kept = std::vector(buffers.begin(), buffers.end())] {
      Posted& posted = posted_.emplace_back();
      call(cpu->synchronize, inner_, &posted.fault);
      for (void* buffer : kept) {
        call(cpu->download, inner_, &posted.values.emplace_back(), buffer, sizeof(float));
      }
    });
  }

  void collect(float* values, sx_fault& fault) {
    run_until([&] { return !posted_.empty(); });
    std::ranges::copy(posted_.front().values, values);
    fault = posted_.front().fault;
    posted_.pop_front();
    --outstanding_;
  }

  void profile(Executable& it, const sx_plan_visitor& visitor) {
    call(cpu->profile, inner_, it.inner, &visitor);
  }

 private:
  struct Posted {
    sx_fault fault{sizeof(sx_fault)};
    std::vector<float> values;
  };

  void run_until(const std::function<bool()>& is_done) {
    if (queue_.empty()) return;
    for (; !queue_.empty() && !is_done(); queue_.pop_front()) queue_.front()();
    if (queue_.empty()) ++stalls_;
  }

  sx_device* inner_ = nullptr;
  std::deque<std::function<void()>> queue_;
  // Kept to the end, since work that uses them may still be queued.
  std::vector<sx_executable*> executables_;
  std::vector<void*> released_;
  std::deque<Posted> posted_;
  int outstanding_ = 0;
  int executions_ = 0;
  int stalls_ = 0;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* host, const sx_error* error) {
  void* entry = dlsym(dlopen(CPU_PLUGIN, RTLD_NOW), "sexpgpu_plugin");
  cpu = reinterpret_cast<decltype(&sexpgpu_plugin)>(entry)(host, error)->backends[0];
  return sx::offer(error, [](sx::Plugin& it) { it.add(sx::make_backend<Device>("queued")); });
}
