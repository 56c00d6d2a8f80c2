/* Fits a job into a memory budget. The job says how to declare a choice of sizes and how to make one smaller;
 * the planner takes such steps until it fits. */
#ifndef USW_MEMORY_PLANNER_H
#define USW_MEMORY_PLANNER_H

#include "memory/workspace.h"

/* What a plan may assume of its device. */
typedef struct {
    bool gpu;
    size_t shared_bytes;
} usw_target;

/* With NULL, a recent data-centre GPU. */
usw_target usw_target_of(const usw_device *device);

/* The sizes and methods that do not change a job's answer beyond its stated accuracy. */
typedef struct {
    int64_t nbin; /* for dedispersion, the longest transform: each downsampling takes what it needs */
    int64_t nforward;
    int64_t chan_batch; /* subbands or channels transformed at once */
    int64_t dm_batch;
    bool fused;    /* the fused kernels, where they cover the shape */
    bool own_fft;  /* our own transforms, rather than cuFFT, for the rest */
    int64_t level; /* further savings, as the job defines them */
} usw_choice;

/* One step to smaller sizes: takes a third off `size`, but not below `least`. Returns whether it could. */
bool usw_reduce(int64_t *size, int64_t least);

enum { USW_MAX_VARIANTS = 8 };

typedef struct {
    void *context;
    /* Declares the choice in a zeroed footprint. The context keeps the plan that was declared last. */
    usw_status (*declare)(void *context, const usw_choice *choice, usw_footprint *footprint);
    /* Steps to smaller sizes, on the way to `budget` bytes, or returns false at the smallest. */
    bool (*shrink)(void *context, usw_choice *choice, size_t budget);
    /* The rest is for the tuner; leave `variants` NULL to do without it. */
    size_t (*variants)(void *context, const usw_choice *choice, usw_choice variants[USW_MAX_VARIANTS]);
    /* Runs a little of the plan declared last, and gives its seconds for each input sample. NULL where the
     * input cannot be read twice. */
    usw_status (*trial)(void *context, usw_workspace *workspace, double *seconds);
    char shape[256];         /* everything about the job that decides which variant is fastest */
    double expected_seconds; /* a rough guess at the whole job's time on the device */
} usw_planner;

/* Neighbours of a choice, the likeliest winners first. They leave alone whatever the options fix. */
size_t usw_usual_variants(const usw_choice *choice, const usw_run_options *options, usw_target target,
                          bool free_length, usw_choice variants[USW_MAX_VARIANTS]);

/* Declares and places one choice. `device` is as for usw_footprint_place. */
usw_status usw_planner_place(const usw_planner *planner, usw_device *device, const usw_choice *choice,
                             usw_footprint *footprint);

/* Shrinks `choice` until it fits, and leaves it declared and placed. If nothing fits, this fails with
 * USW_ERROR_MEMORY, names the smallest limit that would work, and leaves that plan in place. */
usw_status usw_planner_fit(const usw_planner *planner, usw_device *device, size_t budget, usw_choice *choice,
                           usw_footprint *footprint);

/* Refuses shared settings that are out of range or contradict each other. */
usw_status usw_run_options_check(const usw_run_options *options);

/* What a job may take: `limit` (0 for none) or what the device has free, whichever is less. */
usw_status usw_planner_budget(usw_device *device, size_t limit, size_t *budget);

#endif
