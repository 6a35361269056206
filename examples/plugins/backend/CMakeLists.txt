cmake_minimum_required(VERSION 3.25)
project(acme-backend LANGUAGES CXX)

find_package(sexpgpu REQUIRED)
sexpgpu_add_plugin(devices/plain SOURCES plain.cpp EXPERIMENT ${sexpgpu_QUICKSTART})
