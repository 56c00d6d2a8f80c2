/* What stages hand to one another on the device: rows of floats, with time running along each row. */
#ifndef USW_BASE_PLANES_H
#define USW_BASE_PLANES_H

#include <stdint.h>

/* Row r holds samples [first, first + count) from data[r * pitch]. Rows are channels, in the order of the
 * header that goes with them, or DM trials. Missing samples are 0, which is also each row's usual level. */
typedef struct {
    float *data;
    int64_t rows, pitch, first, count;
} usw_planes;

#endif
