cmake_minimum_required(VERSION 3.18)
project(unsweep VERSION 0.1.0 LANGUAGES C CXX)

option(USW_WERROR "Treat warnings as errors" OFF)
option(USW_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(USW_TESTS "Build the tests" ON)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
find_package(OpenMP REQUIRED COMPONENTS C)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET fftw3f fftw3 cfitsio hdf5 libzstd jansson libpng erfa)

add_compile_definitions(_GNU_SOURCE _FILE_OFFSET_BITS=64 USW_VERSION="${PROJECT_VERSION}")
add_compile_options(
  "$<$<COMPILE_LANGUAGE:C>:-Wall;-Wextra;-Wshadow;-Wformat=2;-Wstrict-prototypes;-Wmissing-prototypes;-Wvla>"
  "$<$<COMPILE_LANGUAGE:C>:-fno-math-errno;-fno-trapping-math;-ffp-contract=fast>")
if(USW_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:C,CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>)
endif()
if(USW_SANITIZE)
  add_compile_options("$<$<COMPILE_LANGUAGE:C,CXX>:-fsanitize=address,undefined;-fno-sanitize-recover=all;-g1>")
  add_link_options(-fsanitize=address,undefined)
endif()

include(cmake/Registry.cmake)
usw_registry(commands.inc USW_COMMAND src/cli command_ .c)
usw_registry(formats.inc USW_FORMAT src/io read_ .c)
usw_registry(stages.inc USW_STAGE src/backend/stages "" .h)

file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER library_sources EXCLUDE REGEX "/src/cli/[^/]*$")
add_library(unsweep_core STATIC ${library_sources})
target_include_directories(unsweep_core PUBLIC include "${PROJECT_BINARY_DIR}/generated" PRIVATE src)
target_link_libraries(unsweep_core PUBLIC PkgConfig::LIBS OpenMP::OpenMP_C Threads::Threads ${CMAKE_DL_LIBS} m)
include(cmake/Cuda.cmake)

# The command sees only the public headers.
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(unsweep ${command_sources})
target_link_libraries(unsweep PRIVATE unsweep_core)

if(USW_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
