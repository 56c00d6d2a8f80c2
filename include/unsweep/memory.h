/* What a job would take on a GPU, without running it. */
#ifndef UNSWEEP_MEMORY_H
#define UNSWEEP_MEMORY_H

#include "unsweep/run.h"

typedef enum {
    USW_MEMORY_ESTIMATED, /* there is no GPU: cuFFT's work areas come from a model */
    USW_MEMORY_QUERIED,   /* they come from cuFFT */
    USW_MEMORY_MEASURED   /* and the job was run */
} usw_memory_source;

#define USW_MAX_BUFFER_NAMES 96

/* A job's plan under options->memory_limit. Where none fits, it is the smallest. */
typedef struct {
    usw_memory_source source;
    bool fits;
    int64_t nbin, overlap, nforward, passes;
    size_t work_forward_bytes, work_backward_bytes, work_area_bytes;
    size_t total_bytes; /* on the tuned path, less than the buffers' sum, since some share their bytes */
    size_t host_bytes;
    size_t nbuffers;
    struct {
        const char *name;
        size_t bytes;
    } buffers[USW_MAX_BUFFER_NAMES];
} usw_memory_plan;

#endif
