/* Cleaning a round and carrying it up through the levels, in one pass. A thread block takes a channel. */
#ifndef USW_PULSES_KERNELS_HALVE_CUH
#define USW_PULSES_KERNELS_HALVE_CUH

#include "clean/kernels/running_sample.h"
#include "pulses/kernels/pulses.h"
#include "pulses/kernels/word.h"

namespace
{

/* Each thread has a run of samples, which fills so many levels; a warp's runs together fill some more. */
constexpr int RUN = 8, THREAD_LEVELS = 4, WARP_LEVELS = 9;

template <typename T, int COUNT> struct alignas(COUNT * sizeof(T) < 16 ? COUNT * sizeof(T) : 16) run_of {
    T at[COUNT];
};

__device__ __forceinline__ uint16_t *ring_of(const usw_halve_args &args, int level)
{
    return static_cast<uint16_t *>(args.levels[level].ring) +
           blockIdx.x * usw_pulse_pitch(args.levels[level].length);
}

__device__ __forceinline__ float ring_sample(const uint16_t *sample)
{
    return __low2float(word_of(*sample)) * (1 / WORD_UNIT);
}

__device__ __forceinline__ float limited(const usw_halve_args &args, float sample)
{
    const float most = WORD_MOST / WORD_UNIT / float(args.clean.round.rows);
    return fminf(fmaxf(sample, -most), most);
}

__device__ __forceinline__ float halved(const usw_halve_args &args, float one, float other)
{
    return limited(args, (one + other) * float(M_SQRT1_2));
}

/* Stores samples from `index` of a level's share of the round. */
template <int COUNT>
__device__ __forceinline__ void store(const usw_halve_args &args, int level, int index, const float *samples)
{
    if (level >= args.nlevels)
        return;
    run_of<uint16_t, COUNT> run;
#pragma unroll
    for (int i = 0; i < COUNT; i++)
        run.at[i] = uint16_t(word_bits(__floats2half2_rn(samples[i] * WORD_UNIT, 0)));
    const int at = args.levels[level].start + index;
    *reinterpret_cast<decltype(run) *>(ring_of(args, level) + at) = run;
    if (at < USW_PULSE_PIECE)
        *reinterpret_cast<decltype(run) *>(ring_of(args, level) + at + args.levels[level].length) = run;
}

/* Stores a thread's samples of one level, and what they make of the next ones. The last is left in `samples`.
 */
template <int LEVEL>
__device__ __forceinline__ void store_levels(const usw_halve_args &args, int time, float *samples)
{
    constexpr int COUNT = RUN >> LEVEL;
    store<COUNT>(args, LEVEL, time >> LEVEL, samples);
    if constexpr (COUNT > 1) {
#pragma unroll
        for (int i = 0; i < COUNT / 2; i++)
            samples[i] = halved(args, samples[2 * i], samples[2 * i + 1]);
        store_levels<LEVEL + 1>(args, time, samples);
    }
}

__device__ __forceinline__ void clean_run(const usw_running_args &clean, running_shares_of_sum shares,
                                          int time, float *samples)
{
    const running_ramp ramp = running_ramp_of(&clean, blockIdx.x, time / int(clean.length / USW_ROUND_CELLS));
    const uint64_t spiked = *reinterpret_cast<const uint64_t *>(clean.spiked + time);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        samples[i] = time + i < int(clean.round.count) ? running_sample(ramp, time + i, samples[i]) : 0;
    if (spiked == 0 && shares.loss == 0)
        return;
    const auto sums = *reinterpret_cast<const run_of<float, RUN> *>(clean.sums + time);
#pragma unroll
    for (int i = 0; i < RUN; i++)
        samples[i] = running_cleaned(samples[i], shares, sums.at[i], spiked >> 8 * i & 1);
}

__global__ void __launch_bounds__(TEAM_SIZE, 4) halve_kernel(const __grid_constant__ usw_halve_args args)
{
    const usw_running_args &clean = args.clean;
    const auto *runs =
        reinterpret_cast<const run_of<float, RUN> *>(clean.round.data + blockIdx.x * clean.round.pitch);
    const int length = int(clean.length);
    const running_shares_of_sum shares = running_shares_for(&clean, blockIdx.x);
    run_of<float, RUN> next = runs[threadIdx.x % (length / RUN)];
    for (int time = RUN * threadIdx.x; time < length; time += RUN * TEAM_SIZE) {
        run_of<float, RUN> run = next;
        if (time + RUN * TEAM_SIZE < length)
            next = runs[time / RUN + TEAM_SIZE];
        clean_run(clean, shares, time, run.at);
#pragma unroll
        for (float &sample : run.at)
            sample = limited(args, sample);
        store_levels<0>(args, time, run.at);
        float sample = run.at[0];
#pragma unroll
        for (int level = THREAD_LEVELS; level < WARP_LEVELS; level++) {
            sample =
                halved(args, sample, __shfl_xor_sync(usw::FULL_WARP, sample, 1 << (level - THREAD_LEVELS)));
            if (time % (1 << level) == 0)
                store<1>(args, level, time >> level, &sample);
        }
    }
    for (int level = WARP_LEVELS; level < args.nlevels; level++) {
        __syncthreads();
        const uint16_t *below = ring_of(args, level - 1) + args.levels[level - 1].start / 2 * 2;
        for (int i = threadIdx.x; i < args.levels[level].fresh; i += TEAM_SIZE) {
            const float sample = halved(args, ring_sample(below + 2 * i), ring_sample(below + 2 * i + 1));
            store<1>(args, level, i, &sample);
        }
    }
}

} // namespace

#endif
