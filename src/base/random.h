/* A small seeded generator (SplitMix64) that gives the same numbers on every machine. */
#ifndef USW_BASE_RANDOM_H
#define USW_BASE_RANDOM_H

#include "base/numbers.h"

typedef struct {
    uint64_t state; /* the seed, to begin with */
} usw_random;

USW_INLINE uint64_t usw_random_bits(usw_random *random)
{
    uint64_t z = random->state += UINT64_C(0x9e3779b97f4a7c15);
    z = (z ^ (z >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    z = (z ^ (z >> 27)) * UINT64_C(0x94d049bb133111eb);
    return z ^ (z >> 31);
}

/* In (0, 1). */
USW_INLINE double usw_random_uniform(usw_random *random)
{
    return ((double)(usw_random_bits(random) >> 12) + 0.5) * 0x1p-52;
}

USW_INLINE double usw_random_normal(usw_random *random)
{
    const double radius = sqrt(-2 * log(usw_random_uniform(random)));
    return radius * cos(2 * M_PI * usw_random_uniform(random));
}

#endif
