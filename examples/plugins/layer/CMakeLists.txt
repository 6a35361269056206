cmake_minimum_required(VERSION 3.25)
project(acme-layer LANGUAGES CXX)

find_package(sexpgpu REQUIRED)
sexpgpu_add_plugin(acme/snake SOURCES snake.cpp EXPERIMENT train.sx)
