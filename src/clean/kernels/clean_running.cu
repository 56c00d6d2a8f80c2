/* Cleaning from running statistics, on a GPU. */
#include "device/cuda/cuda.cuh"

#include "clean/kernels/running_band.h"
#include "clean/kernels/running_channel.h"
#include "clean/kernels/running_sample.h"

namespace
{

constexpr int WARPS = TEAM_SIZE / TEAM_LANES;
constexpr int SUMMED = 4 * TEAM_LANES; /* samples of a part to a thread block */

__device__ int64_t warp_number()
{
    return int64_t{blockIdx.x} * WARPS + threadIdx.x / TEAM_LANES;
}

__global__ void __launch_bounds__(TEAM_SIZE) measure_kernel(const __grid_constant__ usw_running_args args)
{
    running_measure(&args, blockIdx.x);
}

__global__ void __launch_bounds__(TEAM_SIZE) follow_kernel(const __grid_constant__ usw_running_args args)
{
    __shared__ running_memory memory[WARPS];
    if (warp_number() < args.round.rows)
        running_follow(&args, warp_number(), &memory[threadIdx.x / TEAM_LANES]);
}

__global__ void __launch_bounds__(TEAM_SIZE) judge_kernel(const __grid_constant__ usw_running_args args)
{
    if (warp_number() < args.round.rows)
        running_judge(&args, warp_number());
}

/* A part's channels are shared among the warps, since its samples alone are too few to keep the memory busy.
 */
__global__ void __launch_bounds__(TEAM_SIZE) sum_kernel(const __grid_constant__ usw_running_args args)
{
    __shared__ float4 sums[WARPS][TEAM_LANES];
    const int warp = threadIdx.x / TEAM_LANES, time = int(blockIdx.x) * SUMMED + 4 * TEAM_LANE;
    const int cell = time / int(args.length / USW_ROUND_CELLS);
    const int end = int(running_part_edge(&args, blockIdx.y + 1));
    float4 sum = {};
#pragma unroll 4
    for (int row = int(running_part_edge(&args, blockIdx.y)) + warp; row < end; row += WARPS) {
        const running_ramp ramp = running_ramp_of(&args, row, cell);
        const float4 four =
            *reinterpret_cast<const float4 *>(args.round.data + row * args.round.pitch + time);
        sum.x += running_sample(ramp, time, four.x);
        sum.y += running_sample(ramp, time + 1, four.y);
        sum.z += running_sample(ramp, time + 2, four.z);
        sum.w += running_sample(ramp, time + 3, four.w);
    }
    sums[warp][TEAM_LANE] = sum;
    __syncthreads();
    if (threadIdx.x >= SUMMED)
        return;
    float total = 0;
    for (const auto &of_warp : sums)
        total += reinterpret_cast<const float *>(of_warp)[threadIdx.x];
    const int own = int(blockIdx.x * SUMMED + threadIdx.x);
    args.parts[blockIdx.y * args.length + own] = own < args.round.count ? total : 0;
}

/* The last thread block counts instead. */
__global__ void __launch_bounds__(TEAM_SIZE) add_kernel(const __grid_constant__ usw_running_args args)
{
    if (blockIdx.x + 1 < gridDim.x)
        running_add_parts(&args, int(blockIdx.x) * TEAM_SIZE + int(threadIdx.x));
    else
        running_count_channels(&args);
}

__global__ void __launch_bounds__(TEAM_SIZE) spikes_kernel(const __grid_constant__ usw_running_args args)
{
    running_find_spikes(&args, int(warp_number()));
}

__global__ void __launch_bounds__(TEAM_SIZE) common_kernel(const __grid_constant__ usw_running_args args)
{
    __shared__ float lumps[USW_ROUND_LUMPS];
    running_find_common(&args, lumps);
}

usw_status run(usw_device *device, void (*kernel)(usw_running_args), dim3 grid, const usw_running_args *args)
{
    return usw::launch(device, "cleaning for pulses", kernel, grid, TEAM_SIZE, 0, *args);
}

usw_status measure(usw_device *device, const usw_running_args *args)
{
    USW_TRY(run(device, measure_kernel, unsigned(args->round.rows), args));
    return run(device, follow_kernel, usw::blocks_for(args->round.rows, WARPS), args);
}

usw_status decide(usw_device *device, const usw_running_args *args)
{
    USW_TRY(run(device, judge_kernel, usw::blocks_for(args->round.rows, WARPS), args));
    if (!args->masking)
        return USW_OK;
    USW_TRY(run(device, sum_kernel, dim3(unsigned(args->length / SUMMED), USW_BAND_PARTS), args));
    USW_TRY(run(device, add_kernel, unsigned(args->length / TEAM_SIZE) + 1, args));
    USW_TRY(run(device, spikes_kernel, USW_ROUND_LUMPS / WARPS, args));
    return run(device, common_kernel, 1, args);
}

} // namespace

const usw_running_ops usw_cuda_running = {measure, decide};
