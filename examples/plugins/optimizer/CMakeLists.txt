cmake_minimum_required(VERSION 3.25)
project(acme-optimizer LANGUAGES C)

find_package(sexpgpu REQUIRED)
sexpgpu_add_plugin(acme/lion SOURCES lion.c EXPERIMENT train.sx)
