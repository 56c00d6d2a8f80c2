/* The pulse search's memory. It does not grow with the duration.
 *
 * A lane is one stream of channels with its run of trials: a filterbank, or voltages at one coherent DM. Each
 * has its own past and its own tables. Lanes that run side by side take turns at the rest. */
#ifndef USW_PULSES_PLAN_H
#define USW_PULSES_PLAN_H

#include "clean/running.h"
#include "dedisperse/method.h"
#include "pulses/tree.h"

enum {
    USW_WAITING_ROUNDS = 2, /* after a pulse has left the band, for a stronger hit that would explain it */
    USW_CUTOUT_SUBBANDS = 64,
    USW_CUTOUT_COLUMNS = 2048
};

/* Plain data. */
typedef struct {
    const usw_search_options *options;
    usw_pulse_layout layout;
    usw_tree_room room;
    int32_t lengths[USW_PULSE_LEVELS]; /* of the rings */
    int32_t held[USW_PULSE_LEVELS];    /* samples before the round that is being sifted, at the least */
    int64_t block;                     /* input samples that come at once */
    int64_t waiting; /* room for a channel's samples before they are cleaned; 0 where level 0 has it */
    size_t lane_bytes;
    usw_buffer_id lanes, shared;
    usw_buffer_id inlet; /* or 0 where blocks are read straight into that room */
} usw_pulse_plan;

typedef struct {
    usw_pulse_level levels[USW_PULSE_LEVELS]; /* the host's copy */
    size_t ring_bytes;                        /* of all levels, from the first's */
    usw_planes waiting;                       /* a ring of `count` samples */
    usw_pulse_level *device_levels;
    usw_pulse_row *rows;
    int32_t *terms;
    usw_pulse_task *tasks;
    usw_running_args cleaner;
} usw_lane_arrays;

typedef struct {
    float *scratch, *cutout;
    double *delays;
    usw_pulse_task *promising;
    uint64_t *slots;
    usw_boxcar_hit *hits;
    int32_t *counters; /* of the hits, and then of each batch's promising tiles */
} usw_shared_arrays;

/* The samples that are searched at once, unless memory is short. */
int64_t usw_pulse_block(const usw_header *header);

/* Declares its buffers in the footprint's current scope. */
usw_status usw_pulse_plan_declare(const usw_stream_shape *shape, usw_footprint *footprint,
                                  usw_pulse_plan *plan);

/* A plan as it was declared has no room for the averaged trials. Use this copy, which borrows them. */
void usw_pulse_plan_open(const usw_pulse_plan *planned, usw_trials *averaged, usw_pulse_plan *plan);

usw_lane_arrays usw_lane_arrays_of(const usw_pulse_plan *plan, const usw_workspace *workspace, int64_t lane);
usw_shared_arrays usw_shared_arrays_of(const usw_pulse_plan *plan, const usw_workspace *workspace);

#endif
