/* What the CUDA backend's files share: the device's state, error checks and kernel launches. */
#ifndef USW_DEVICE_CUDA_CUDA_CUH
#define USW_DEVICE_CUDA_CUDA_CUH

#include <cuda_runtime.h>

#include "device/backend.h"

extern "C" {
extern const usw_fft_ops usw_cuda_fft, usw_cuda_own_fft;
#define USW_STAGE(name) extern const struct usw_##name##_ops usw_cuda_##name;
#include "stages.inc"
#undef USW_STAGE
}

/* Declares a kernel's dynamic shared memory. */
#ifndef USW_DYNAMIC_SHARED
#define USW_DYNAMIC_SHARED(type, name)                                                                       \
    extern __shared__ float4 usw_dynamic_shared[];                                                           \
    type *const name = reinterpret_cast<type *>(usw_dynamic_shared)
#endif

namespace usw
{

constexpr unsigned FULL_WARP = 0xffffffffU;

struct cuda_state {
    int index;
    cudaStream_t streams[USW_QUEUES];
};

inline cudaStream_t stream(usw_device *device, usw_queue queue = USW_QUEUE_COMPUTE)
{
    return static_cast<cuda_state *>(device->state)->streams[queue];
}

/* Turns a CUDA result into a status, with a message that says what was being done. */
usw_status check(cudaError_t result, const char *doing);

inline unsigned blocks_for(int64_t items, int64_t per_block)
{
    return static_cast<unsigned>(usw_ceil_div(items, per_block));
}

/* Queues a kernel whose one parameter is `arguments`. Only grid.x may exceed 65535; an empty grid is fine. */
template <typename Arguments>
usw_status launch(usw_device *device, const char *name, void (*kernel)(Arguments), dim3 grid, dim3 block,
                  size_t shared_bytes, const Arguments &arguments, usw_queue queue = USW_QUEUE_COMPUTE)
{
    if (grid.x == 0 || grid.y == 0 || grid.z == 0)
        return USW_OK;
    if (shared_bytes > device->shared_bytes)
        return usw_fail(USW_ERROR_DEVICE, "%s needs %zu KiB of shared memory, and this GPU has %zu", name,
                        shared_bytes >> 10, device->shared_bytes >> 10);
    if (shared_bytes > 32 * 1024)
        USW_TRY(check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                                           static_cast<int>(shared_bytes)),
                      name));
    void *parameters[] = {const_cast<Arguments *>(&arguments)};
    /* Toolkits before 12.6 do not deduce the kernel's type. */
    return check(cudaLaunchKernel<void(Arguments)>(kernel, grid, block, parameters, shared_bytes,
                                                   stream(device, queue)),
                 name);
}

/* Every lane gets the sum over its warp. */
template <typename T> __device__ inline T warp_sum(T value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value += __shfl_xor_sync(FULL_WARP, value, distance);
    return value;
}

__device__ inline float warp_min(float value)
{
    for (int distance = 16; distance > 0; distance /= 2)
        value = fminf(value, __shfl_xor_sync(FULL_WARP, value, distance));
    return value;
}

/* Every thread gets the sum over its one-dimensional block of whole warps, added in a fixed order. */
template <typename T> __device__ inline T block_sum(T value)
{
    __shared__ T partial[32];
    value = warp_sum(value);
    __syncthreads();
    if (threadIdx.x % 32 == 0)
        partial[threadIdx.x / 32] = value;
    __syncthreads();
    return warp_sum(threadIdx.x % 32 < blockDim.x / 32 ? partial[threadIdx.x % 32] : T(0));
}

} // namespace usw

#endif
