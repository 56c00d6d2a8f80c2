/* What the emulator's own files share. */
#ifndef USW_EMULATOR_EMULATOR_H
#define USW_EMULATOR_EMULATOR_H

#include <mutex>

#include "cuda_runtime.h"

namespace emulator
{

/* Every call of the runtime holds this, so one thing happens on the GPU at a time. */
std::unique_lock<std::recursive_mutex> lock();

/* Keeps an error for cudaGetLastError, and returns it. */
cudaError_t fail(cudaError_t error);

/* Ends the program, for what would hang a GPU or corrupt its results. */
[[noreturn]] void fault(const char *what);

/* The number in an environment variable. */
size_t setting(const char *name, size_t otherwise);

void enqueue(cudaStream_t stream, std::function<void()> work);

/* Whether the range lies inside one of cudaMalloc's allocations. */
bool on_device(const void *memory, size_t bytes);

/* Device memory is mapped only while queued work runs, so host code that touches it crashes. */
void map_device_memory(bool mapped);

void run_grid(dim3 grid, dim3 block, size_t shared_bytes, const std::function<void()> &thread);

} // namespace emulator

#endif
