/* From packed blocks to floats. Missing and non-finite samples become zeros. */
#ifndef USW_STREAM_KERNELS_UNPACK_H
#define USW_STREAM_KERNELS_UNPACK_H

#include "base/block.h"
#include "device/backend.h"
#include "stream/kernels/cleaned.h"

enum { USW_UNPACK_TIMES = 128 }; /* that a GPU unpacks together */

/* The first out.count times of the block, less each channel's level. */
typedef struct {
    usw_layout layout;
    const uint8_t *block;
    const float *levels;
    const float
        *limits; /* how far from its level each channel may lie; NULL for any distance, as for plain bytes */
    usw_planes out;
    unsigned long long *nonfinite; /* added to */
    usw_clean_apply clean;         /* zeroed, unless usw_can_clean_unpacking allows it */
} usw_intensity_args;

/* One polarisation of some channels, as out[segment][channel][length]; segments begin `stride` apart. Odd
 * samples change sign, which makes frequency rise along the spectrum, with the centre in the middle. */
typedef struct {
    usw_layout layout;
    const uint8_t *block;
    int pol;
    int64_t first_chan, nchans, first_segment, segments, stride, length;
    usw_complex *out;
    unsigned long long
        *nonfinite; /* added to for samples [overlap, overlap + stride) of a segment; or NULL */
    int64_t overlap;
} usw_voltage_args;

/* Zeroes the samples whose entry in cells[interval][channel] is set. Interval i begins at sample first + i x
 * length.
 */
typedef struct {
    usw_planes planes;
    const uint8_t *cells;
    int64_t intervals;
    double first, length;
} usw_mask_args;

struct usw_unpack_ops {
    usw_status (*intensities)(usw_device *device, const usw_intensity_args *args);
    usw_status (*voltages)(usw_device *device, const usw_voltage_args *args);
    usw_status (*mask)(usw_device *device, const usw_mask_args *args);
};

/* The entries for a time of the planes, or NULL where the mask does not reach. */
USW_INLINE const uint8_t *usw_mask_row(const usw_mask_args *args, int64_t time)
{
    const double interval = ((double)(args->planes.first + time) + 0.5 - args->first) / args->length;
    return interval >= 0 && interval < (double)args->intervals
               ? args->cells + (int64_t)interval * args->planes.rows
               : NULL;
}

/* Unsigned samples of up to 8 bits that need no scaling, with each time's row starting on a byte. They have
 * quicker loops. */
USW_INLINE bool usw_is_in_bytes(const usw_layout *layout)
{
    return layout->number == USW_UNSIGNED && layout->bits <= 8 && layout->scale_rows == 0 &&
           layout->npol == 1 && layout->chan_stride == 1 && layout->time_stride * layout->bits % 8 == 0;
}

/* The same, in rows of whole words. */
USW_INLINE bool usw_is_in_words(const usw_layout *layout)
{
    return usw_is_in_bytes(layout) && layout->nchans * layout->bits % 32 == 0 &&
           layout->time_stride * layout->bits % 32 == 0;
}

/* A CPU has the block in its cache, and gains nothing by it. */
static inline bool usw_can_clean_unpacking(const usw_device *device, const usw_layout *layout,
                                           const usw_clean_apply *clean)
{
    return device->gpu && usw_is_in_words(layout) && layout->bits > 1 &&
           1 << clean->cell_shift >= USW_UNPACK_TIMES && clean->block.first % USW_UNPACK_TIMES == 0;
}

USW_INLINE bool usw_is_finite(float value)
{
    return fabsf(value) <= 3.4028235e38F;
}

/* The commonest voltages, which have quicker loops. */
USW_INLINE bool usw_is_in_byte_pairs(const usw_layout *layout)
{
    return layout->bits == 8 && layout->number == USW_SIGNED && layout->scale_rows == 0 &&
           layout->nparts == 2;
}

/* A voltage in the upper sideband. It may be NaN or infinite. */
USW_INLINE usw_complex usw_block_voltage(const usw_layout *layout, const uint8_t *block, int64_t time,
                                         int64_t chan, int pol)
{
    usw_complex value = {0, 0};
    if (pol >= layout->npol || usw_block_tag(layout, block, time) == USW_TAG_MISSING)
        return value;
    if (usw_is_in_byte_pairs(layout)) {
        const int8_t *at = (const int8_t *)block + time * layout->time_stride + chan * layout->chan_stride +
                           pol * layout->pol_stride;
        value.re = at[0];
        value.im = at[layout->part_stride];
    } else {
        value.re = usw_block_value(layout, block, time, chan, pol, 0);
        value.im = layout->nparts == 2 ? usw_block_value(layout, block, time, chan, pol, 1) : 0;
    }
    value.im = layout->conjugate ? -value.im : value.im;
    return value;
}

/* Sample `index` of a segment as `voltages` writes it. Adds 1 to `bad` if it is to be counted. */
USW_INLINE usw_complex usw_unpacked_voltage(const usw_voltage_args *args, int64_t segment, int64_t index,
                                            int64_t chan, unsigned *bad)
{
    usw_complex value =
        usw_block_voltage(&args->layout, args->block, (args->first_segment + segment) * args->stride + index,
                          args->first_chan + chan, args->pol);
    if (!usw_is_finite(value.re) || !usw_is_finite(value.im)) {
        *bad += index >= args->overlap && index < args->overlap + args->stride;
        value.re = value.im = 0;
    }
    value.re = index & 1 ? -value.re : value.re;
    value.im = index & 1 ? -value.im : value.im;
    return value;
}

USW_INLINE float usw_unpacked_intensity(const usw_intensity_args *args, int64_t time, int64_t chan,
                                        unsigned *bad)
{
    if (usw_block_tag(&args->layout, args->block, time) == USW_TAG_MISSING)
        return 0;
    const float value = usw_block_intensity(&args->layout, args->block, time, chan);
    const float offset = usw_is_finite(value) ? value - args->levels[chan] : 0;
    *bad += !usw_is_finite(value);
    return args->limits && fabsf(offset) > args->limits[chan] ? copysignf(args->limits[chan], offset)
                                                              : offset;
}

#endif
