/* The emulated GPU's properties, its errors, and its limits on a launch. */
#include <cstdio>
#include <map>

#include "emulator.h"

using namespace emulator;

namespace
{

constexpr size_t SHARED_WITHOUT_ASKING = 48 << 10;
thread_local cudaError_t last_error;

size_t most_shared()
{
    return setting("USW_EMULATED_SHARED_KIB", 227) << 10;
}

size_t &shared_allowed(const void *kernel)
{
    static auto &allowed = *new std::map<const void *, size_t>;
    return allowed.emplace(kernel, SHARED_WITHOUT_ASKING).first->second;
}

} // namespace

std::unique_lock<std::recursive_mutex> emulator::lock()
{
    static std::recursive_mutex mutex;
    return std::unique_lock(mutex);
}

cudaError_t emulator::fail(cudaError_t error)
{
    return last_error = error;
}

void emulator::fault(const char *what)
{
    fprintf(stderr, "CUDA emulator: %s (last in block %u,%u,%u, thread %u,%u,%u)\n", what, blockIdx.x,
            blockIdx.y, blockIdx.z, threadIdx.x, threadIdx.y, threadIdx.z);
    abort();
}

size_t emulator::setting(const char *name, size_t otherwise)
{
    const char *text = getenv(name);
    return text ? strtoull(text, nullptr, 10) : otherwise;
}

cudaError_t emulator::allow_shared(const void *kernel, int bytes)
{
    const auto held = lock();
    if (size_t(bytes) > most_shared())
        return fail(cudaErrorInvalidValue);
    shared_allowed(kernel) = bytes;
    return cudaSuccess;
}

cudaError_t emulator::launch(const void *kernel, dim3 grid, dim3 block, size_t shared_bytes,
                             cudaStream_t stream, const std::function<void()> &thread)
{
    const auto held = lock();
    const uint64_t nthreads = uint64_t(block.x) * block.y * block.z;
    if (nthreads == 0 || nthreads > 1024 || block.z > 64 || min(grid.x, min(grid.y, grid.z)) == 0 ||
        grid.x > INT32_MAX || max(grid.y, grid.z) > 65535)
        return fail(cudaErrorInvalidConfiguration);
    if (shared_bytes > shared_allowed(kernel))
        return fail(cudaErrorInvalidValue);
    enqueue(stream, [=] { run_grid(grid, block, shared_bytes, thread); });
    return cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    return replace(&last_error, cudaSuccess);
}

const char *cudaGetErrorString(cudaError_t error)
{
    switch (error) {
    case cudaSuccess:
        return "no error";
    case cudaErrorInvalidValue:
        return "invalid argument";
    case cudaErrorMemoryAllocation:
        return "out of memory";
    case cudaErrorInvalidConfiguration:
        return "invalid configuration argument";
    case cudaErrorNoDevice:
        return "no CUDA-capable device is detected";
    case cudaErrorInvalidDevice:
        return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle:
        return "invalid resource handle";
    }
    return "unknown error";
}

cudaError_t cudaRuntimeGetVersion(int *version)
{
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version)
{
    return cudaRuntimeGetVersion(version);
}

cudaError_t cudaGetDeviceCount(int *count)
{
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    *count = !visible || (*visible && *visible != '-');
    return *count ? cudaSuccess : fail(cudaErrorNoDevice);
}

cudaError_t cudaSetDevice(int index)
{
    return index == 0 ? cudaSuccess : fail(cudaErrorInvalidDevice);
}

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int index)
{
    size_t free_bytes, total_bytes;
    cudaMemGetInfo(&free_bytes, &total_bytes);
    *properties = {"Emulated GPU",
                   9,
                   0,
                   int(setting("USW_EMULATED_PROCESSORS", 132)),
                   50 << 20,
                   total_bytes,
                   SHARED_WITHOUT_ASKING,
                   most_shared(),
                   most_shared() + 1024};
    return cudaSetDevice(index);
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int index)
{
    cudaDeviceProp properties;
    const cudaError_t result = cudaGetDeviceProperties(&properties, index);
    *value = attribute == cudaDevAttrMultiProcessorCount      ? properties.multiProcessorCount
             : attribute == cudaDevAttrComputeCapabilityMajor ? properties.major
             : attribute == cudaDevAttrComputeCapabilityMinor ? properties.minor
                                                              : int(properties.sharedMemPerBlockOptin);
    return result;
}
