/* Turns planes of compressed bytes, in which a search keeps detected voltages, back into floats. */
#ifndef USW_COHERENT_KERNELS_WIDEN_H
#define USW_COHERENT_KERNELS_WIDEN_H

#include "base/planes.h"
#include "coherent/kernels/levels.h"
#include "device/backend.h"
#include "stream/kernels/cleaned.h"

typedef struct {
    const uint8_t *bytes; /* the first sample of the first row */
    int64_t pitch;
    usw_planes out;
    float level, gain;
    usw_clean_apply clean; /* of the same samples; zeroed for none, as always on a CPU */
} usw_widen_args;

struct usw_widen_ops {
    usw_status (*run)(usw_device *device, const usw_widen_args *args);
};

/* A byte of 0 is a missing sample, and any other stands for the middle of its step. */
USW_INLINE float usw_widened(uint8_t byte, float level, float gain)
{
    const float low = usw_compressed_floor(byte), high = usw_compressed_floor(byte + 1);
    return byte ? (0.5F * (low + high - 1) - level) * gain : 0;
}

#endif
