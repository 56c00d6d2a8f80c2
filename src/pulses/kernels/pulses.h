/* The device's part of the single-pulse search. See docs/methods/single-pulses.md.
 *
 * Level L holds the recent past of every channel, with 2^L samples added into one. A search takes one or more
 * rounds, and finds the same in each however many it takes. Three steps follow a table: channels are summed
 * into groups, groups into leaves, which are sixteenths of the band, and leaves into the bands that are
 * searched. Each row of each step is one stretch of channels at one DM. Time along a row is that of arrival
 * at the lowest channel of all, so that no row waits for later data. */
#ifndef USW_PULSES_KERNELS_PULSES_H
#define USW_PULSES_KERNELS_PULSES_H

#include "clean/kernels/running.h"

enum {
    USW_PULSE_LEVELS = 28,
    USW_PULSE_LEAVES = 16,
    USW_PULSE_BANDS = 26,
    USW_BOXCAR_WIDTHS = 5,
    USW_BOXCAR_WIDE = 3,   /* the first boxcar that the level below does not have in finer steps */
    USW_PULSE_PIECE = 256, /* samples that are summed at once */
    USW_PULSE_TILE = 1024, /* boxcars that are searched at once, against one measure of the noise */
    USW_PULSE_BEHIND = 32, /* samples before a tile that the search reads, */
    USW_PULSE_AHEAD = 40,  /* and the most after it, */
    USW_PULSE_UNSURE = 3,  /* the last of which may hold later data, through rounded delays */
    USW_PULSE_SLOT = 16,   /* samples in which neighbouring rows keep one hit between them */
    USW_SUMMED_ROWS = 32,  /* in a task */
    USW_SEARCHED_ROWS = 64,
    USW_MOST_ROUNDS = 8, /* in one search */
    USW_MOST_TERMS = 256,
    /* Rows of leaves and groups begin this much before those that read them, and are so much longer. */
    USW_LEAF_MARGIN = 96,
    USW_LEAF_EXTRA = USW_PULSE_PIECE,
    USW_GROUP_MARGIN = USW_PULSE_PIECE,
    USW_GROUP_EXTRA = 2 * USW_GROUP_MARGIN
};

/* In samples of a level: 1, 2, 3, 4, 6. */
USW_INLINE int usw_boxcar_width(int index)
{
    return index < 4 ? index + 1 : 6;
}

/* Sample i of a channel is at ring[channel x pitch + i mod length]. A copy of the first piece follows each
 * channel's last sample, so that any piece can be read straight through. Noise has unit variance.
 *
 * A ring holds floats on a CPU, and half precision on a GPU. There a row of sums has, beside each sample, the
 * one that came `twin` before, so that each addition serves two rounds. See word.h. */
typedef struct {
    void *ring;
    int64_t pitch;
    int32_t length;
    int32_t rounds; /* that a row holds: those of a search, or the later half if there are twins */
    int32_t twin;   /* or 0 */
    int32_t body;   /* boxcars that a row holds: those of its rounds, and enough before them to fill a tile */
    int32_t ahead;  /* samples that are waited for after the start of a boxcar */
    int32_t widths; /* boxcars from this index on are not wanted */
} usw_pulse_level;

/* A sum of `terms` things, listed from index `term`. For channels, they are the lags of those from `channel`
 * on; for other rows, the places in the scratch memory from which to read. */
typedef struct {
    int32_t term, terms, channel;
    int32_t place; /* of a band, its first slot; of others, where they go in the scratch memory */
    int8_t level, band;
    int8_t narrowest; /* boxcar */
} usw_pulse_row;

/* One piece, or tile, of some rows of one level. Tiles count through the level's rounds, and then its twins.
 */
typedef struct {
    int32_t row;
    int16_t rows, piece;
} usw_pulse_task;

/* Keys compare as their S/N does, which is in the upper half. */
typedef struct {
    uint64_t key;
    int64_t slot;
} usw_boxcar_hit;

enum { USW_KEY_ROW_BITS = 25 };

USW_INLINE uint32_t usw_boxcar_key(int32_t row, int within_slot, int width_index)
{
    return (uint32_t)row << 7 | (uint32_t)within_slot << 3 | (uint32_t)width_index;
}

typedef struct {
    const usw_pulse_level *levels;
    const usw_pulse_row *rows;
    const int32_t *terms;
    const usw_pulse_task *tasks;
    int32_t ntasks;
    int64_t round, cleaned; /* samples in a round, and so far */
    int32_t rounds;         /* that are searched: the latest */
    float *scratch;
    /* For `sum`: */
    bool of_channels;
    int32_t margin, extra; /* by which its rows begin before the first boxcar, and are longer than the body */
    /* For `search`: */
    float threshold;
    float sigmas[USW_MOST_ROUNDS][USW_PULSE_BANDS]; /* of each band's white noise */
    usw_pulse_task *promising;                      /* scratch for each tile of each row */
    int32_t *npromising;                            /* zero it first */
    uint64_t *slots;                                /* zero, until they hold a key */
    int64_t nslots;                                 /* for each round */
    usw_boxcar_hit *hits;                           /* one for each slot in use */
    int32_t *nhits;
} usw_boxcar_args;

/* Where a round goes in one level. A ring's length is a multiple of what a round brings to it, and even, so
 * neither a round nor a pair of samples wraps. */
typedef struct {
    void *ring;
    int32_t length, start, fresh;
} usw_fresh_samples;

typedef struct {
    usw_running_args clean;
    int32_t nlevels; /* that get any samples */
    usw_fresh_samples levels[USW_PULSE_LEVELS];
} usw_halve_args;

USW_INLINE int64_t usw_pulse_pitch(int32_t length)
{
    return (int64_t)length + USW_PULSE_PIECE;
}

/* The boxcars that a level gets from the round that ends after `cleaned` input samples. */
USW_INLINE int usw_pulse_fresh(int64_t cleaned, int64_t round, int level)
{
    return (int)((cleaned >> level) - ((cleaned - round) >> level));
}

/* A round's boxcars are the last of its tiles. */
USW_INLINE int usw_pulse_tiles(int64_t round, int level)
{
    return (int)usw_max((round >> level) / USW_PULSE_TILE, 1);
}

typedef struct {
    int round;  /* among those that are searched */
    int first;  /* its first boxcar, in the body */
    int number; /* that boxcar's among the round's; it is negative if the tile begins with older ones */
    bool twin;
} usw_pulse_tile;

USW_INLINE usw_pulse_tile usw_pulse_tile_of(const usw_boxcar_args *args, const usw_pulse_level *in, int level,
                                            int index)
{
    const int tiles = usw_pulse_tiles(args->round, level),
              later = in->rounds - 1 - index / tiles % in->rounds;
    const int64_t end = args->cleaned - later * args->round;
    const int back = (tiles - index % tiles) * USW_PULSE_TILE;
    const bool twin = index >= tiles * in->rounds;
    const usw_pulse_tile tile = {args->rounds - 1 - later - (twin ? in->rounds : 0),
                                 in->body - (int)((args->cleaned >> level) - (end >> level)) - back,
                                 usw_pulse_fresh(end, args->round, level) - back, twin};
    return tile;
}

/* Where in its ring a level has the sample that lies `offset` after the first boxcar of the body. */
USW_INLINE int usw_pulse_position(const usw_boxcar_args *args, const usw_pulse_level *in, int level,
                                  int offset)
{
    const int64_t position = ((args->cleaned >> level) - in->ahead - in->body + offset) % in->length;
    return (int)(position < 0 ? position + in->length : position);
}

/* Where in a row of channels a task's piece begins. Rows at higher DMs take later pieces, so that all of a
 * task's rows read much the same samples, which stay in the cache. `lag` is that of the row's first channel.
 */
USW_INLINE int usw_pulse_turn(const usw_boxcar_args *args, const usw_pulse_level *in, int piece, int lag)
{
    return (piece + lag / USW_PULSE_PIECE) % ((in->body + args->extra) / USW_PULSE_PIECE) * USW_PULSE_PIECE;
}

/* Row r of a cut-out is at the DM dm + r x dm_step. It sums the r-th share of the channels, or if `whole`
 * all of them. Column j sums `factor` samples from first + j x factor, later by each channel's delay. */
typedef struct {
    usw_pulse_level level;
    int64_t begin, end;   /* the samples that the ring holds; others count as 0 */
    const double *delays; /* of each channel, in input samples for a DM of 1 */
    double dm, dm_step;   /* over the input samples in one of the level's */
    int64_t channel, nchans, first, factor, rows, columns;
    bool whole;
    float *values;
} usw_cutout_args;

/* The first channel of a row, or with `side` 1 the end of them. */
USW_INLINE int64_t usw_cutout_edge(const usw_cutout_args *args, int64_t row, int side)
{
    return args->channel + (args->whole ? side * args->nchans : (row + side) * args->nchans / args->rows);
}

USW_INLINE int64_t usw_cutout_lag(const usw_cutout_args *args, int64_t row, double delay)
{
    return (int64_t)rint((args->dm + (double)row * args->dm_step) * delay);
}

typedef struct usw_pulses_ops {
    /* Cleans a round, fills it up with zeros, and carries it into every level. On a CPU it lies in the first.
     */
    usw_status (*halve)(usw_device *device, const usw_halve_args *args);
    usw_status (*sum)(usw_device *device, const usw_boxcar_args *args);
    /* Sums the bands, and keeps each slot's best boxcar if that passes the threshold. */
    usw_status (*search)(usw_device *device, const usw_boxcar_args *args);
    /* Moves the keys from the slots into the hits. */
    usw_status (*collect)(usw_device *device, const usw_boxcar_args *args);
    /* This goes in the download queue, so that it need not wait for a search. */
    usw_status (*cut)(usw_device *device, const usw_cutout_args *args);
} usw_pulses_ops;

#endif
