/* How a kernel's threads meet: barriers, warp exchanges and atomics. */
#ifndef USW_EMULATOR_DEVICE_THREADS_H
#define USW_EMULATOR_DEVICE_THREADS_H

#include "device_math.h"
#include "vector_types.h"

extern uint3 threadIdx, blockIdx;
extern dim3 blockDim, gridDim;
constexpr int warpSize = 32;

namespace emulator
{

extern void *dynamic_shared;
extern int lane;

struct votes {
    int yes, no;
};

/* Waits for every thread of the block that has not returned. All must wait at the same `line`. */
votes barrier(bool vote, int line);

struct offers {
    uint64_t values[warpSize];
    unsigned present, nonzero; /* a bit for each lane */
};

/* Waits for the lanes in `mask` that have not returned, and shows what each offered. */
const offers &exchange(unsigned mask, uint64_t value);

/* The value of a lane that takes no part is undefined on a GPU; here all its bits are set. */
template <typename T> auto shuffle(unsigned mask, T offered, int source)
{
    auto value = +offered;
    uint64_t bits = 0;
    static_assert(std::is_arithmetic_v<T>, "only numbers can be shuffled");
    memcpy(&bits, &value, sizeof value);
    const offers &all = exchange(mask, bits);
    bits = (all.present & mask) >> source & 1 ? all.values[source] : ~uint64_t(0);
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Only one thread runs at a time, so every update is atomic. */
template <typename T> T replace(T *address, T value)
{
    const T old = *address;
    *address = value;
    return old;
}

template <typename T> using same = std::common_type_t<T>; /* keeps an argument out of deduction */

} // namespace emulator

// clang-format off
inline void __syncthreads(int line = __builtin_LINE()) { emulator::barrier(false, line); }
inline int __syncthreads_count(int vote, int line = __builtin_LINE()) { return emulator::barrier(vote, line).yes; }
inline int __syncthreads_or(int vote, int line = __builtin_LINE()) { return emulator::barrier(vote, line).yes > 0; }
inline int __syncthreads_and(int vote, int line = __builtin_LINE()) { return !emulator::barrier(vote, line).no; }
inline void __syncwarp(unsigned mask = ~0U) { emulator::exchange(mask, 0); }
inline void __threadfence() {}
inline void __threadfence_block() {}

/* Lanes need never run together, so this is an answer that a GPU may give. */
inline unsigned __activemask() { return 1U << emulator::lane; }
inline unsigned __ballot_sync(unsigned mask, int vote) { return emulator::exchange(mask, vote != 0).nonzero & mask; }
inline int __any_sync(unsigned mask, int vote) { return __ballot_sync(mask, vote) != 0; }
inline int __all_sync(unsigned mask, int vote) { return __ballot_sync(mask, !vote) == 0; }
// clang-format on

template <typename T> auto __shfl_sync(unsigned mask, T value, int source, int width = warpSize)
{
    return emulator::shuffle(mask, value, (emulator::lane & -width) | (source & (width - 1)));
}

template <typename T> auto __shfl_up_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    const int lane = emulator::lane, step = int(delta % warpSize);
    return emulator::shuffle(mask, value, lane % width >= step ? lane - step : lane);
}

template <typename T> auto __shfl_down_sync(unsigned mask, T value, unsigned delta, int width = warpSize)
{
    const int lane = emulator::lane, step = int(delta % warpSize);
    return emulator::shuffle(mask, value, lane % width + step < width ? lane + step : lane);
}

template <typename T> auto __shfl_xor_sync(unsigned mask, T value, int flip, int width = warpSize)
{
    const int lane = emulator::lane, source = (lane ^ flip) & (warpSize - 1);
    return emulator::shuffle(mask, value, source / width <= lane / width ? source : lane);
}

template <typename T> unsigned __match_any_sync(unsigned mask, T value)
{
    uint64_t bits = 0;
    unsigned equal = 0;
    memcpy(&bits, &value, sizeof value);
    const emulator::offers &all = emulator::exchange(mask, bits);
    for (int lane = 0; lane < warpSize; lane++)
        equal |= unsigned(all.values[lane] == bits) << lane;
    return equal & all.present & mask;
}

#define EMULATOR_ATOMIC(name, result)                                                                        \
    template <typename T> T name(T *address, emulator::same<T> value)                                        \
    {                                                                                                        \
        return emulator::replace<T>(address, result);                                                        \
    }
// clang-format off
EMULATOR_ATOMIC(atomicAdd, *address + value)
EMULATOR_ATOMIC(atomicSub, *address - value)
EMULATOR_ATOMIC(atomicMin, min(*address, value))
EMULATOR_ATOMIC(atomicMax, max(*address, value))
EMULATOR_ATOMIC(atomicOr, *address | value)
EMULATOR_ATOMIC(atomicAnd, *address & value)
EMULATOR_ATOMIC(atomicXor, *address ^ value)
EMULATOR_ATOMIC(atomicInc, *address >= value ? 0 : *address + 1)
EMULATOR_ATOMIC(atomicExch, value)
// clang-format on
#undef EMULATOR_ATOMIC

template <typename T> T atomicCAS(T *address, emulator::same<T> expected, emulator::same<T> value)
{
    return emulator::replace<T>(address, *address == expected ? value : *address);
}

#endif
