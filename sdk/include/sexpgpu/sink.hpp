// Turns a C++ class into an sx_sink. The class reports failure by throwing, and has:
//
//   explicit Writer(const char* destination);
//   void write(const sx_metrics&);
//   void flush();
//   void commit();
#pragma once

#include <sexpgpu/error.hpp>

namespace sx {

template <class Writer>
sx_sink make_sink(const char* name) {
  static constexpr auto self = [](sx_writer* writer) { return reinterpret_cast<Writer*>(writer); };

  sx_sink sink{};
  sink.size = sizeof sink;
  sink.name = name;
  sink.open = [](const char* destination, sx_writer** writer, auto* error) {
    return guarded(error, [&] { *writer = reinterpret_cast<sx_writer*>(new Writer(destination)); });
  };
  sink.close = [](sx_writer* writer) { delete self(writer); };
  sink.write = [](sx_writer* writer, auto* metrics, auto* error) {
    return guarded(error, [&] { self(writer)->write(*metrics); });
  };
  sink.flush = [](sx_writer* writer, auto* error) {
    return guarded(error, [&] { self(writer)->flush(); });
  };
  sink.commit = [](sx_writer* writer, auto* error) {
    return guarded(error, [&] { self(writer)->commit(); });
  };
  return sink;
}

}  // namespace sx
