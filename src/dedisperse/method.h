/* A way of searching: whole dedispersed series, or a stream of channels. The file SUBJECT/method.c defines
 * `const usw_method usw_method_SUBJECT`, and a search loops over the methods without knowing any by name. */
#ifndef USW_DEDISPERSE_METHOD_H
#define USW_DEDISPERSE_METHOD_H

#include "base/planes.h"
#include "base/short_float.h"
#include "dedisperse/trials.h"
#include "memory/workspace.h"

/* What a search was asked, and what it tries. Borrowed. */
typedef struct {
    const usw_search_options *options;
    const usw_trials *trials;
} usw_method_scope;

/* The series of a run of trials with one downsampling. */
typedef struct {
    usw_method_scope scope;
    const usw_device *device;
    int64_t samples; /* in the longest */
    int64_t rows;    /* the most that a batch holds */
    double tsamp_s;
    double start_s;  /* the centre of sample 0, after that of the input's */
    bool rolled_off; /* our dedisperser made them, so there is nothing above 0.45 cycles a sample */
    int cuts;        /* how often to halve the series that are searched at once, to save memory */
} usw_series_shape;

/* Room for a method's plan, which is plain data. */
typedef struct {
    max_align_t room[768 / sizeof(max_align_t)];
} usw_method_plan;

/* What one series takes. */
typedef struct {
    double trials;  /* of motion, such as accelerations; at least 1 */
    double seconds; /* an estimate, for an H100 or for the device's CPU threads */
    int64_t batch;  /* a multiple of this many series is searched quickest */
} usw_method_cost;

/* Rows on the device, and on the host each one's DM and number of valid samples. */
typedef struct {
    usw_planes series;
    const double *dms;
    const int64_t *counts;
    size_t first; /* the index of row 0 among the trials of all shards */
    /* Optional. A long search calls it with the rows that are done, and stops if it fails. */
    usw_status (*progress)(const void *context, int64_t rows);
    const void *context;
    /* If it is set, the rows are here instead of at series.data, in units of their own. */
    const usw_short_float *shortened;
} usw_series_batch;

/* Passes over the cleaned channels. `next` gives a block on the device, which is empty after the last. */
typedef struct {
    usw_status (*start)(const void *context);
    usw_status (*next)(const void *context, usw_planes *block);
    const void *context;
} usw_channel_reader;

/* Channels that come side by side. A lane is a filterbank, or voltages at one coherent DM. */
typedef struct {
    usw_method_scope scope;
    const usw_device *device;
    int64_t lanes; /* the most in one pass */
    int64_t block; /* samples that come at once */
    int cuts;      /* how often to halve its working memory */
} usw_stream_shape;

/* One pass over the observation. All is borrowed until it ends. */
typedef struct {
    usw_workspace *workspace;
    const usw_clean_options *clean; /* with the mask in these channels' own numbers */
    int64_t lanes;
    const size_t *edges; /* lane i has the trials [edges[i], edges[i + 1]) */
    void *hits;
    usw_status (*live)(void *context,
                       const usw_pulse *row); /* NULL unless rows are wanted as they are found */
    void *context;
} usw_pass;

/* A method that takes the channels as they are read, before any cleaning, and needs no whole series. */
typedef struct {
    /* Declares buffers that must last for a pass, in the footprint's current scope. */
    usw_status (*plan)(const usw_stream_shape *shape, usw_footprint *footprint, void *plan);
    /* The samples that it works on at once. Longer blocks would only hold its rows back. */
    int64_t (*block)(const usw_header *header);
    /* An estimate for all of the shard's trials, on an H100 or on one CPU thread. */
    double (*seconds)(const void *plan, bool gpu);
    /* Destroy the state even after a failure. */
    usw_status (*begin)(const void *plan, const usw_pass *pass, void **state);
    /* Where a lane's next block may be read to. One method's serves them all, so none may change a block. */
    usw_planes (*inlet)(const void *state, int64_t lane);
    /* The next block of each lane. */
    usw_status (*push)(void *state, const usw_planes *blocks);
    /* Adds what it found to the hits, and says what it masked, unless `mask` is NULL. */
    usw_status (*finish)(void *state, usw_mask_report *mask);
    void (*destroy)(void *state);
} usw_stream_method;

/* `hits` is the method's own list, which usw_record_hits finds. A method has `stream`, or else the three for
 * series: `plan`, `cost` and `run`. */
typedef struct {
    bool (*wanted)(const usw_search_options *options);
    /* Refuses settings that cannot work. Declares scratch buffers in the footprint's current scope. */
    usw_status (*plan)(const usw_series_shape *shape, usw_footprint *footprint, void *plan);
    usw_method_cost (*cost)(const void *plan, const usw_device *device);
    /* Only reads the series, and has finished with them when it returns. */
    usw_status (*run)(const void *plan, usw_workspace *workspace, const usw_series_batch *batch, void *hits);
    /* Turns the hits of all batches and shards into rows, and warns of whatever was lost. */
    usw_status (*collect)(const usw_method_scope *scope, void *hits, usw_results *results,
                          usw_message_fn warn, void *user);
    /* Optional: a look at the cleaned channels, before any series is made. The shape is that of undispersed
     * series, and planning returns the passes that it may take. `mask` holds what cleaning took out. */
    int64_t (*plan_preparing)(const usw_series_shape *shape, usw_footprint *footprint, void *plan);
    usw_status (*prepare)(const void *plan, usw_workspace *workspace, const usw_channel_reader *channels,
                          void *hits, usw_mask_report *mask);
    const usw_stream_method *stream;
} usw_method;

#define USW_METHOD(name) extern const usw_method usw_method_##name;
#include "methods.inc"
#undef USW_METHOD

enum {
#define USW_METHOD(name) USW_METHOD_##name,
#include "methods.inc"
#undef USW_METHOD
    USW_METHODS
};

static const usw_method *const usw_methods[USW_METHODS] = {
#define USW_METHOD(name) &usw_method_##name,
#include "methods.inc"
#undef USW_METHOD
};

/* Whether a method is wanted, and is one of series; and whether any is. */
static inline bool usw_takes_series(const usw_search_options *options, int method)
{
    return usw_methods[method]->wanted(options) && !usw_methods[method]->stream;
}

static inline bool usw_needs_series(const usw_search_options *options)
{
    bool any = false;
    for (int i = 0; i < USW_METHODS; i++)
        any |= usw_takes_series(options, i);
    return any;
}

#endif
