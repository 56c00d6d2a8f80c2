/* What the four bytes of a sum hold: a float on a CPU, and on a GPU two samples in half precision. That adds
 * under a thousandth of a sigma to a sample. */
#ifndef USW_PULSES_KERNELS_WORD_H
#define USW_PULSES_KERNELS_WORD_H

#include "device/team.h"

#ifdef __cplusplus

#include <cuda_fp16.h>

#define WORD_UNIT 0x1p-14F /* one sigma */
#define WORD_MOST 1e4F     /* in a sum of all channels, so that no boxcar overflows */

TEAM_INLINE float word_sample(const float *word, bool twin)
{
    const __half2 both = *reinterpret_cast<const __half2 *>(word);
    return (twin ? __high2float(both) : __low2float(both)) * (1 / WORD_UNIT);
}

TEAM_INLINE uint32_t word_bits(__half2 both)
{
    uint32_t bits;
    memcpy(&bits, &both, sizeof bits);
    return bits;
}

TEAM_INLINE __half2 word_of(uint32_t bits)
{
    __half2 both;
    memcpy(static_cast<void *>(&both), &bits, sizeof bits);
    return both;
}

#else

#define word_sample(word, twin) (*(word))

#endif

#endif
