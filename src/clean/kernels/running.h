/* The device's part of cleaning from running statistics. Time is cut into rounds, and a round into cells. See
 * docs/methods/cleaning.md. */
#ifndef USW_CLEAN_KERNELS_RUNNING_H
#define USW_CLEAN_KERNELS_RUNNING_H

#include "base/planes.h"
#include "device/backend.h"

enum {
    USW_ROUND_CELLS = 8,
    USW_ROUNDS_KEPT = 16, /* whose statistics are remembered */
    USW_BAND_PARTS = 16,  /* are summed apart; a multiple of four */
    USW_ROUND_LUMPS = 128 /* in which the undispersed sum is tested for switching */
};

/* One channel in one round, from the samples that are not missing. */
typedef struct {
    float count[USW_ROUND_CELLS], mean[USW_ROUND_CELLS], variance[USW_ROUND_CELLS], skews[USW_ROUND_CELLS];
    float level;   /* the mean of all; NaN if there is none */
    float power;   /* the usual cell's variance */
    float scatter; /* of the cells' variances, as a share of that */
    float skewness;
} usw_round_stats;

/* One channel in the rounds that were measured last. */
typedef struct {
    float level;
    float sigma;  /* 0 if the channel is of no use */
    float wander; /* of its level from round to round, in sigmas */
    float scatter, skewness;
} usw_running_recent;

/* One channel in the round that is being cleaned. */
typedef struct {
    float before, level; /* at the round's two ends */
    float sigma;
    float masked; /* the share of its recent cells */
    float scales[USW_ROUND_CELLS];
} usw_running_channel;

/* What the host is told of it. */
typedef struct {
    float kept; /* samples of the round that were neither masked nor missing */
    float skewness;
    int32_t usable;
} usw_running_summary;

/* One lump of the undispersed sum, with its spikes filled in. */
typedef struct {
    float sum, power, spikes;
} usw_running_lump;

/* The undispersed sum's state. */
typedef struct {
    int32_t switching[USW_ROUNDS_KEPT]; /* whether each round showed it */
    int32_t subtracting;
    float channels; /* in the sum */
    float power;    /* its sum of squares in this round, without the spikes */
    int64_t spikes; /* samples so far */
    usw_running_lump lumps[USW_ROUND_LUMPS];
} usw_running_band;

typedef struct {
    usw_planes round; /* `first` is not used, and `count` is short at the end of the data */
    int64_t index, length;
    int64_t measured; /* rounds whose statistics there are */
    int64_t tested;   /* and that have been tested for switching, with this one */
    bool masking;     /* without it, channels are only brought to zero mean and unit variance */
    int reach;        /* cells by which a pulse can lag in the next channels */
    int spike_gap;    /* samples within which an undispersed spike rises and falls; 0 to leave spikes */
    bool *wanted;
    usw_round_stats *stats; /* [round % USW_ROUNDS_KEPT][channel] */
    usw_running_recent *recent;
    usw_running_channel *channels;
    usw_running_summary *summaries;
    usw_running_band *band;
    float *parts;    /* [USW_BAND_PARTS][length] */
    float *sums;     /* [length]: the undispersed sum, or beside a spike */
    uint8_t *spiked; /* [length] */
} usw_running_args;

struct usw_running_ops {
    /* Fills in the round's statistics, and those of the recent rounds. */
    usw_status (*measure)(usw_device *device, const usw_running_args *args);
    /* Decides each channel's level and scales, and what is common to the channels. */
    usw_status (*decide)(usw_device *device, const usw_running_args *args);
};

#ifdef __cplusplus
extern "C" {
#endif
extern const struct usw_running_ops usw_cpu_running, usw_cuda_running;
#ifdef __cplusplus
}
#endif

#endif
