#include "coherent/kernels/widen.h"

#include "device/cuda/cuda.cuh"

namespace
{

constexpr int THREADS = 256, PER_THREAD = 8, TILE = THREADS * PER_THREAD;

template <bool CLEAN> __global__ void widen(const __grid_constant__ usw_widen_args args)
{
    const int64_t row = blockIdx.x;
    const int first = int(blockIdx.y * TILE + threadIdx.x), count = int(args.out.count);
    const uint8_t *bytes = args.bytes + row * args.pitch + first;
    float *out = args.out.data + row * args.out.pitch + first;
    /* All the loads come before the stores, so that they are in flight together. */
    uint8_t held[PER_THREAD];
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        held[i] = first + i * THREADS < count ? bytes[i * THREADS] : 0;
    float common[PER_THREAD] = {};
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++)
        if (CLEAN && args.clean.common && first + i * THREADS < count)
            common[i] = args.clean.common[first + i * THREADS];
    const int start = int(args.clean.block.first + first);
    usw_clean_ramp ramp = CLEAN ? usw_clean_ramp_at(&args.clean, row, start) : usw_clean_ramp{};
#pragma unroll
    for (int i = 0; i < PER_THREAD; i++) {
        if (first + i * THREADS >= count)
            return;
        const float value = usw_widened(held[i], args.level, args.gain);
        if (CLEAN && (start + i * THREADS - ramp.start) >> args.clean.cell_shift)
            ramp = usw_clean_ramp_at(&args.clean, row, start + i * THREADS);
        out[i * THREADS] = CLEAN ? usw_clean_sample(ramp, start + i * THREADS, value, common[i]) : value;
    }
}

usw_status run(usw_device *device, const usw_widen_args *args)
{
    const dim3 blocks(unsigned(args->out.rows), usw::blocks_for(args->out.count, TILE));
    return usw::launch(device, "widening detected power", args->clean.levels ? widen<true> : widen<false>,
                       blocks, THREADS, 0, *args);
}

} // namespace

const usw_widen_ops usw_cuda_widen = {run};
