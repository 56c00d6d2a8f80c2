/* From rows of floats to samples as a file stores them. Samples under 8 bits have a byte each until packed.
 */
#ifndef USW_SIMULATE_QUANTISE_H
#define USW_SIMULATE_QUANTISE_H

#include "unsweep/observation.h"

/* Rows are turned into columns this many at a time. */
enum { USW_SIM_GROUP = 16 };

/* Stores values whose noise has a mean of 0 and a deviation of 1 at the levels that suit the header. */
void usw_quantise(const usw_header *header, const float *values, int64_t count, void *samples);

/* to[time x to_pitch + row] = from[row x from_pitch + time], in samples of `size` bytes. `count` is a
 * multiple of USW_SIM_GROUP, and there are at most that many rows. */
void usw_transpose(const void *from, int64_t from_pitch, int64_t rows, int64_t count, int size, void *to,
                   int64_t to_pitch);

/* In place, from the low bits of each byte up. Returns the bytes that they then take. */
size_t usw_pack(uint8_t *samples, int64_t count, int bits);

#endif
