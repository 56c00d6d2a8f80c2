# Builds the examples against an installed unsweep: cmake -S . -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.18)
project(unsweep_examples LANGUAGES C)
find_package(unsweep 0.1 REQUIRED)

foreach(example series candidates)
  add_executable(${example} ${example}.c)
  target_link_libraries(${example} PRIVATE unsweep::unsweep)
endforeach()
