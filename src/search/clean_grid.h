/* How interference cleaning cuts up an observation. All lengths are in samples. */
#ifndef USW_SEARCH_CLEAN_GRID_H
#define USW_SEARCH_CLEAN_GRID_H

#include "unsweep/observation.h"

enum { USW_LUMP = 16, USW_MAX_TILE = 4096 };

/* In the series that is taken from every channel, a value near this marks a spike: the channels are set to
 * the difference instead. */
#define USW_FILL 256.0F

/* One channel over a stretch of time, from the samples that are not missing. */
typedef struct {
    float count, mean, variance;
    float lumpiness; /* the variance of sums of USW_LUMP samples, over what white noise gives */
} usw_tile;

typedef struct {
    int64_t nchans, nsamples;
    double tsamp;
    int64_t tile;         /* the device measures each channel in tiles: a power of two, 64 to 4096 */
    int64_t cell, ncells; /* the unit of masking: a power of two of tiles; the last takes the remainder */
    int64_t segment, nsegments; /* whole tiles that are searched together for spikes and lines */
    int64_t nfft;               /* a power of two that holds a segment */
} usw_clean_grid;

/* Grows its cells with the observation, so that the tables' size is bounded. */
usw_clean_grid usw_clean_grid_for(const usw_header *header);

/* A segment's length; the last one's may be short. */
int64_t usw_clean_segment_length(const usw_clean_grid *grid, int64_t segment);

#endif
