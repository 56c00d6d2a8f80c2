/* Making the images that results carry. */
#ifndef USW_BASE_IMAGE_H
#define USW_BASE_IMAGE_H

#include "base/alloc.h"
#include "unsweep/results.h"

/* Zeroed, axes included. Release with free(image->values). */
static inline usw_status usw_image_create(usw_image *image, int64_t rows, int64_t columns)
{
    *image = (usw_image){0};
    USW_TRY(USW_NEW(image->values, rows * columns));
    image->rows = rows;
    image->columns = columns;
    return USW_OK;
}

#endif
