/* The settings that every job shares, and what a job reports when it ends. */
#ifndef UNSWEEP_RUN_H
#define UNSWEEP_RUN_H

#include "unsweep/observation.h"

#define USW_MAX_NBIN (INT64_C(1) << 28)

typedef enum { USW_DEVICE_AUTO, USW_DEVICE_CPU, USW_DEVICE_GPU } usw_device_kind;

typedef enum {
    USW_PATH_LEGACY, /* staged kernels; each cuFFT plan allocates its own work area */
    USW_PATH_SHARED, /* the same, over one work area */
    USW_PATH_TUNED   /* fused kernels, and buffers shared by lifetime */
} usw_path;

/* Called between blocks with the share of the job done, from 0 to 1. Return false to cancel. */
typedef bool (*usw_progress_fn)(void *user, double fraction);

/* Fill with usw_run_options_init. A size of 0 is chosen by the planner. */
typedef struct {
    usw_device_kind device;
    int gpu; /* which GPU */
    usw_path path;
    size_t memory_limit; /* bytes of the arena; 0 for what is free */
    int64_t nbin;        /* forward transform length */
    int64_t overlap;     /* samples discarded on each side of a transform; -1 to plan it */
    int64_t nforward;    /* transforms per block */
    int threads;
    bool tune;
    bool cufft;       /* false runs our own transforms on the GPU */
    bool verify;      /* check sampled blocks against the double-precision reference */
    bool time_stages; /* measure each stage; on a GPU this adds an event to every launch */
    usw_progress_fn progress;
    usw_message_fn message;
    void *user;
} usw_run_options;

#define USW_MAX_STAGES 32

typedef struct {
    const char *name;
    double seconds;      /* on the device, copies excluded */
    double bytes, flops; /* the least traffic and arithmetic that the stage needs, by count */
} usw_stage_time;

typedef struct {
    char device[128];
    bool on_gpu;
    usw_path path;
    int64_t nbin, overlap, nforward; /* as used; of the first DM group, where there are several */
    int64_t ndm, nchans, passes;
    int64_t missing_samples, nonfinite_samples;
    double data_seconds, wall_seconds;
    size_t planned_bytes; /* the arena, and on the legacy path the plans' own work areas */
    size_t work_area_bytes;
    size_t host_bytes;                 /* staging buffers */
    size_t measured_bytes;             /* the driver's peak, less context_bytes; 0 on the CPU */
    size_t context_bytes;              /* in use on the GPU before the job began */
    size_t legacy_bytes, shared_bytes; /* what those paths would take at the same settings; 0 if n/a */
    int64_t verified_samples;
    double verified_error; /* relative rms */
    size_t nstages;
    usw_stage_time stages[USW_MAX_STAGES];
} usw_run_report;

USW_API void usw_run_options_init(usw_run_options *options);
USW_API const char *usw_path_name(usw_path path);

#endif
