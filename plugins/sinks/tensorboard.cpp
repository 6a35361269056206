// "tensorboard": a folder with one file of events, each a protocol buffer in a checksummed record.
#include <array>
#include <bit>
#include <chrono>
#include <sexpgpu/plugin.hpp>
#include <sexpgpu/sink.hpp>
#include <utility>

#include "plugins/sinks/replacement.hpp"

namespace {

namespace fs = std::filesystem;

constexpr const char* name_start = "events.out.tfevents.";
constexpr const char* name_end = ".sexpgpu";
constexpr const char* format_version = "brain.Event:2";

// The fields of TensorBoard's Event, Summary and Summary.Value.
enum Field {
  wall_time = 1,
  step = 2,
  file_version = 3,
  summary = 5,
  value = 1,
  tag = 1,
  simple_value = 2
};
enum WireType { varint = 0, eight_bytes = 1, delimited = 2, four_bytes = 5 };

template <class Number>
std::string bytes_of(Number number) {
  return {reinterpret_cast<const char*>(&number), sizeof number};
}

std::string varint_of(uint64_t number) {
  std::string bytes;
  for (; number >= 0x80; number >>= 7) bytes += char(number | 0x80);
  return bytes + char(number);
}

std::string field(Field number, WireType type, const std::string& bytes) {
  return char(int(number) << 3 | int(type)) + (type == delimited ? varint_of(bytes.size()) : "") +
         bytes;
}

uint32_t masked_crc32c(std::string_view bytes) {
  static constexpr auto table = [] {
    std::array<uint32_t, 256> remainders{};
    for (uint32_t byte = 0; byte < 256; ++byte) {
      uint32_t crc = byte;
      for (int bit = 0; bit < 8; ++bit) crc = (crc >> 1) ^ (crc % 2 * 0x82f63b78);
      remainders[byte] = crc;
    }
    return remainders;
  }();
  uint32_t crc = ~0U;
  for (const char byte : bytes) crc = (crc >> 8) ^ table[uint8_t(crc ^ uint8_t(byte))];
  return std::rotr(~crc, 15) + 0xa282ead8;
}

double seconds_now() {
  return std::chrono::duration<double>(std::chrono::system_clock::now().time_since_epoch()).count();
}

bool holds_events(std::string_view start) {
  return start.find(format_version) != std::string_view::npos;
}

// The new file has a later name than the one it replaces, or a running TensorBoard would miss it.
sx::sinks::Replacement open_events(const fs::path& folder) {
  sx::support::create_folder(folder);
  const fs::path path = folder / (name_start + std::to_string(int64_t(seconds_now())) + name_end);
  fs::path earlier = path;
  for (const fs::path& file : fs::directory_iterator(folder)) {
    if (!file.filename().string().starts_with(name_start) || file.extension() != name_end) continue;
    if (fs::is_empty(file)) {
      fs::remove(file);  // a killed run's
    } else {
      earlier = file;
    }
  }
  return {path, earlier, name_start, holds_events};
}

class EventWriter {
 public:
  explicit EventWriter(const char* folder) : file_(open_events(folder)) {
    add_event(field(file_version, delimited, format_version));
  }

  void write(const sx_metrics& metrics) {
    std::string values;
    for (uint32_t i = 0; i < metrics.count; ++i) {
      values += field(value, delimited,
                      field(tag, delimited, metrics.names[i]) +
                          field(simple_value, four_bytes, bytes_of(float(metrics.values[i]))));
    }
    add_event(field(step, varint, varint_of(metrics.step)) + field(summary, delimited, values));
  }

  void flush() { file_.write(std::exchange(pending_, {})); }
  void commit() { file_.commit(); }

 private:
  void add_event(const std::string& fields) {
    const std::string event = field(wall_time, eight_bytes, bytes_of(seconds_now())) + fields;
    for (const std::string& part : {bytes_of(uint64_t(event.size())), event}) {
      pending_ += part + bytes_of(masked_crc32c(part));
    }
  }

  sx::sinks::Replacement file_;
  std::string pending_;
};

}  // namespace

const sx_plugin* sexpgpu_plugin(const sx_host* /*host*/, const sx_error* error) {
  return sx::offer(error,
                   [](sx::Plugin& it) { it.add(sx::make_sink<EventWriter>("tensorboard")); });
}
