find_package(Boost 1.74 REQUIRED)

sexpgpu_add_library(sexpgpu-host
  SOURCES call.cpp device.cpp guards.cpp library.cpp offers.cpp packs.cpp plugins.cpp trial.cpp
  USES sexpgpu-base sexpgpu-ir Boost::headers ${CMAKE_DL_LIBS})
target_compile_definitions(sexpgpu-host PRIVATE BOOST_DLL_USE_STD_FS)
