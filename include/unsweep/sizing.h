/* Sweeps settings over the three paths, to show what each takes on a GPU and what fits under a limit. */
#ifndef UNSWEEP_SIZING_H
#define UNSWEEP_SIZING_H

#include <stdio.h>

#include "unsweep/coherent.h"
#include "unsweep/search.h"

#define USW_PATHS 3
#define USW_MAX_SIZING_ROWS 30000

/* The automatic choice is coherent for voltages, and dedisperse for filterbanks. */
typedef enum { USW_FOR_AUTO, USW_FOR_COHERENT, USW_FOR_DEDISPERSE, USW_FOR_SEARCH } usw_command;

/* An empty list leaves the setting to the observation, the options or the planner. */
typedef struct {
    const int64_t *values;
    size_t count;
} usw_sizes;

/* Fill with usw_sizing_request_init. Everything is borrowed for the call. */
typedef struct {
    usw_command command;
    /* NULL stands for 8-bit data: 503 s of 20 LOFAR subbands near 135 MHz, or for dedisperse 134 s of 1024
     * channels below 1581 MHz. */
    usw_observation *observation;
    /* NULL stands for 0.5, 1.5 and so on, or for a search its own. Values of `ndm` span the range of this
     * list. */
    const usw_dm_list *dms;
    usw_sizes nsub, ndm, nforward, nbin, nchan; /* for a filterbank, `nsub` counts channels */
    usw_coherent_options coherent;
    usw_search_options search; /* its `clean` also serves dedisperse */
    usw_run_options run;       /* with USW_DEVICE_CPU, no GPU is asked */
    bool one_path;             /* report only run.path */
    bool measure;              /* run each row that fits, on the observation or on noise of its shape */
} usw_sizing_request;

typedef struct {
    usw_path path;
    int64_t nsub, ndm, nchan;
    usw_memory_plan plan;   /* total_bytes is 0 if the setting cannot work at all */
    double saved_bytes;     /* against legacy at the same settings; NaN if there is no such figure */
    size_t measured_bytes;  /* the driver's peak, if the row was run */
    double times_real_time; /* of its kernels; otherwise NaN */
    char note[256];         /* why it does not fit or work */
} usw_sizing_row;

/* The most of one setting that fit, with the others as in the first row. These come from the model. */
typedef struct {
    int64_t ndm, nsub, nforward;
} usw_capacity;

typedef struct {
    usw_command command;
    char device[128]; /* empty if there is no GPU */
    usw_sizing_row *rows;
    size_t count;
    bool swept[5]; /* whether there were several of nsub, ndm, nforward, nbin and nchan */
    size_t limit; /* behind the capacities: the memory limit, or what the GPU has free; 0 if there are none */
    usw_capacity capacities[USW_PATHS];
    usw_capacity ceiling; /* the program's own limits */
} usw_sizing;

typedef enum { USW_SIZING_TEXT, USW_SIZING_JSON, USW_SIZING_CSV } usw_sizing_format;

USW_API void usw_sizing_request_init(usw_sizing_request *request);

/* Fails if no row can work. Release the result with usw_sizing_free, even after a failure. */
USW_API usw_status usw_size(const usw_sizing_request *request, usw_sizing *sizing);
USW_API void usw_sizing_free(usw_sizing *sizing);

USW_API usw_status usw_sizing_write(const usw_sizing *sizing, usw_sizing_format format, FILE *file);

/* A self-contained page with plots. An existing file is replaced only with `force`. */
USW_API usw_status usw_sizing_write_page(const usw_sizing *sizing, const char *path, bool force);

#endif
