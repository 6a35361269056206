// Turns a C++ class into an sx_collective. The class reports failure by throwing, and has:
//
//   Group();
//   uint32_t rank() const;
//   uint32_t ranks() const;
//   void gather(const void* own, void* all, size_t bytes);
//   void broadcast(void* data, size_t bytes);
//   void connect();
//   void copy(void* to, const void* from, size_t bytes, void* stream);
//   void start(void* values, size_t count, void* stream);
//   void wait(void* values, void* stream);
#pragma once

#include <sexpgpu/error.hpp>

namespace sx {

template <class Group>
sx_collective make_collective(const char* device) {
  static constexpr auto self = [](sx_group* group) { return reinterpret_cast<Group*>(group); };

  sx_collective it{};
  it.size = sizeof it;
  it.name = device;
  it.open = [](sx_group** group, uint32_t* rank, uint32_t* ranks, auto* error) {
    return guarded(error, [&] {
      *group = reinterpret_cast<sx_group*>(new Group());
      *rank = self(*group)->rank();
      *ranks = self(*group)->ranks();
    });
  };
  it.close = [](sx_group* group) { delete self(group); };
  it.gather = [](sx_group* group, const void* own, void* all, size_t bytes, auto* error) {
    return guarded(error, [&] { self(group)->gather(own, all, bytes); });
  };
  it.broadcast = [](sx_group* group, void* data, size_t bytes, auto* error) {
    return guarded(error, [&] { self(group)->broadcast(data, bytes); });
  };
  it.connect = [](sx_group* group, auto* error) {
    return guarded(error, [&] { self(group)->connect(); });
  };
  it.copy = [](sx_group* group, void* to, auto* from, size_t bytes, void* stream, auto* error) {
    return guarded(error, [&] { self(group)->copy(to, from, bytes, stream); });
  };
  it.start = [](sx_group* group, void* values, size_t count, void* stream, auto* error) {
    return guarded(error, [&] { self(group)->start(values, count, stream); });
  };
  it.wait = [](sx_group* group, void* values, void* stream, auto* error) {
    return guarded(error, [&] { self(group)->wait(values, stream); });
  };
  return it;
}

}  // namespace sx
