/* Order statistics. Both functions reorder the values, of which there is at least one and none is NaN. */
#ifndef USW_BASE_MEDIAN_H
#define USW_BASE_MEDIAN_H

#include <stddef.h>

/* The value that sorting would put at `rank`, counted from 0. */
float usw_select(float *values, size_t count, size_t rank);

/* The upper of the two middle values, where the count is even. */
static inline float usw_median(float *values, size_t count)
{
    return usw_select(values, count, count / 2);
}

#endif
