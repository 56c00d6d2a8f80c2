# The CUDA backend compiled as plain C++ against tests/emulator, for machines with no GPU. For tests only.
file(GLOB emulator_sources CONFIGURE_DEPENDS tests/emulator/*.cpp)
list(FILTER emulator_sources EXCLUDE REGEX "/test_[^/]*$")
add_library(cuda_emulator STATIC ${emulator_sources})
target_include_directories(cuda_emulator PUBLIC tests/emulator)
target_compile_options(cuda_emulator PRIVATE -Wall -Wextra -O2)
target_link_libraries(cuda_emulator PRIVATE PkgConfig::LIBS)

# nvcc includes the runtime's header unasked, and lets kernels view memory through any type.
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX
                            COMPILE_OPTIONS "-xc++;-O1;-fno-strict-aliasing;-includecuda_runtime.h")
target_sources(unsweep_core PRIVATE ${kernels})
target_compile_definitions(unsweep_core PRIVATE USW_HAVE_CUDA USW_CUFFT_LINKED USW_CUDA_BUILD="emulated on the CPU")
target_link_libraries(unsweep_core PUBLIC cuda_emulator)
