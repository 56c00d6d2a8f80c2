/* Work that is written once, for a team that shares it. On a GPU the team is a thread block of several warps,
 * and the including file has included cuda.cuh. On a CPU it is one thread with vector instructions. */
#ifndef USW_DEVICE_TEAM_H
#define USW_DEVICE_TEAM_H

#include "base/numbers.h"

#ifdef __cplusplus

enum { TEAM_SIZE = 256, TEAM_LANES = 32 };
#define TEAM_INLINE static __device__ __forceinline__
#define TEAM_RARE static __device__
#define TEAM_RANK ((int)threadIdx.x)
#define TEAM_SIMD(...)
#define TEAM_UNROLL _Pragma("unroll")
#define TEAM_STREAM(...) _Pragma("unroll 8") /* for a loop that waits on memory */
#define team_sync() __syncthreads()
#define team_warp_sync() __syncwarp()
#define team_sum(value) usw::block_sum(value)
#define team_any(condition) __syncthreads_or(condition)
#define team_warp_sum(value) usw::warp_sum(value)
#define team_warp_min(value) usw::warp_min(value)
#define team_min(a, b) fminf(a, b)
#define team_max(a, b) fmaxf(a, b)
#define team_count(counter) atomicAdd(counter, 1)
#define team_raise(best, value) atomicMax((unsigned long long *)(best), (unsigned long long)(value))
#define team_bits(value) __float_as_uint(value)

#else

#include <string.h>

enum { TEAM_SIZE = 1, TEAM_LANES = 1, TEAM_RANK = 0 };
#define TEAM_INLINE static inline __attribute__((always_inline))
#define TEAM_RARE static __attribute__((noinline, unused))
#define TEAM_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define TEAM_SIMD(...) TEAM_PRAGMA(omp simd __VA_ARGS__)
#define TEAM_UNROLL _Pragma("GCC unroll 16")
#define TEAM_STREAM(...) TEAM_SIMD(__VA_ARGS__)
#define team_sync() ((void)0)
#define team_warp_sync() ((void)0)
#define team_sum(value) (value)
#define team_any(condition) (condition)
#define team_warp_sum(value) (value)
#define team_warp_min(value) (value)
#define team_count(counter) __atomic_fetch_add(counter, 1, __ATOMIC_RELAXED)

/* Like fminf and fmaxf where only `a` can be NaN, but in one instruction. */
TEAM_INLINE float team_min(float a, float b)
{
    return a < b ? a : b;
}

TEAM_INLINE float team_max(float a, float b)
{
    return a > b ? a : b;
}

/* Keeps the larger of two values that other teams may be raising too, and returns what was there. */
TEAM_INLINE uint64_t team_raise(uint64_t *best, uint64_t value)
{
    uint64_t old = __atomic_load_n(best, __ATOMIC_RELAXED), *const target = best;
    while (old < value &&
           !__atomic_compare_exchange_n(target, &old, value, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED)) {
    }
    return old;
}

TEAM_INLINE uint32_t team_bits(float value)
{
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

#endif

#define TEAM_LANE (TEAM_RANK % TEAM_LANES)

enum { TEAM_FEW = 16 };

/* Of 1 to TEAM_FEW values, none of them NaN. Counting ranks takes no branches, and fills a vector or stays in
 * registers. */
TEAM_RARE float team_median(const float *values, int count)
{
    float padded[TEAM_FEW], lower = INFINITY, upper = INFINITY;
    int within[TEAM_FEW];
    for (int i = 0; i < TEAM_FEW; i++) {
        padded[i] = i < count ? values[i] : INFINITY;
        within[i] = 0;
    }
    for (int j = 0; j < count; j++) {
        const float value = values[j];
        TEAM_SIMD()
        for (int i = 0; i < TEAM_FEW; i++)
            within[i] += value <= padded[i];
    }
    for (int i = 0; i < TEAM_FEW; i++) {
        lower = team_min(within[i] > (count - 1) / 2 ? padded[i] : INFINITY, lower);
        upper = team_min(within[i] > count / 2 ? padded[i] : INFINITY, upper);
    }
    return (lower + upper) / 2;
}

/* The same by a warp, which shares TEAM_FEW values. All but `count` of them, anywhere, are INFINITY. */
TEAM_INLINE float team_warp_median(const float *values, int count)
{
    float lower = INFINITY, upper = INFINITY;
    TEAM_SIMD(reduction(min : lower, upper))
    for (int i = TEAM_LANE; i < TEAM_FEW; i += TEAM_LANES) {
        int within = 0;
        TEAM_UNROLL
        for (int j = 0; j < TEAM_FEW; j++)
            within += values[j] <= values[i];
        lower = team_min(within > (count - 1) / 2 ? values[i] : INFINITY, lower);
        upper = team_min(within > count / 2 ? values[i] : INFINITY, upper);
    }
    return (team_warp_min(lower) + team_warp_min(upper)) / 2;
}

#endif
