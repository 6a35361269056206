cmake_minimum_required(VERSION 3.25)
project(acme-pack LANGUAGES CXX)

find_package(sexpgpu REQUIRED)
find_package(OpenMP REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(openblas REQUIRED IMPORTED_TARGET openblas)

sexpgpu_add_plugin(acme/openblas
  SOURCES openblas.cpp USES OpenMP::OpenMP_CXX PkgConfig::openblas EXPERIMENT ${sexpgpu_QUICKSTART})
