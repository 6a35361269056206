sexpgpu_add_plugin(devices/interp SOURCES
  device.cpp interpreter.cpp plan.cpp primitives.cpp USES sexpgpu-resources)
