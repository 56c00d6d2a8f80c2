/* Every host allocation of the library goes through here, so that tests can make each one fail.
 * On failure these set the message and return NULL or USW_ERROR_MEMORY. Release with free(). */
#ifndef USW_BASE_ALLOC_H
#define USW_BASE_ALLOC_H

#include <stdlib.h>

#include "base/error.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Zeroed; a count of 0 is allowed. */
void *usw_calloc(size_t count, size_t size);

/* Points `pointer` at `count` zeroed elements, and has a usw_status as its value. */
#define USW_NEW(pointer, count)                                                                              \
    (((pointer) = (__typeof__(pointer))usw_calloc((size_t)(count), sizeof *(pointer))) ? USW_OK              \
                                                                                       : USW_ERROR_MEMORY)

/* Page-aligned and not zeroed. */
void *usw_alloc_pages(size_t bytes);

/* Grows the array at `address` (a pointer to its pointer) to hold at least `count` elements. */
usw_status usw_reserve(void *address, size_t *capacity, size_t count, size_t size);

char *usw_strdup(const char *text);
char *usw_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* For tests: lets `skip` allocations succeed and fails the next one. A negative `skip` disarms. Returns
 * whether the fault armed before this call had struck. */
bool usw_fault_arm(long skip);

/* Allocators elsewhere (device memory, FFT plans, threads) ask this first. */
bool usw_fault_strikes(void);

#ifdef __cplusplus
}
#endif

#endif
