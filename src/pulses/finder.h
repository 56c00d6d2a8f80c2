/* One lane of the pulse search on the device: it takes channels, and cleans and searches them a round at a
 * time.
 */
#ifndef USW_PULSES_FINDER_H
#define USW_PULSES_FINDER_H

#include "pulses/plan.h"
#include "pulses/pulses.h"

/* Zero it to begin. Close it even after a failure. */
typedef struct {
    const usw_pulse_plan *plan;
    usw_device *device;
    usw_lane_arrays arrays;
    usw_shared_arrays shared;
    usw_tree tree;
    usw_running *cleaner;
    float *inlet; /* NULL where the plan has none */
    usw_boxcar_args args;
    double low_mhz[USW_PULSE_BANDS], high_mhz[USW_PULSE_BANDS];
    int64_t received, cleaned; /* samples; the second counts whole rounds, and runs on past the end */
    double skewness, rounds;   /* summed over rounds: that of one sample of the whole band */
    /* Its mean up to each round of the latest search, and of that which gave the hits. */
    double searched_skewness[USW_MOST_ROUNDS], fetched_skewness[USW_MOST_ROUNDS];
    usw_boxcar_hit *hits;
    size_t nhits, hits_capacity;
    int64_t searched, fetched; /* samples: to the end of the latest search, and of that which gave the hits */
    float sigmas[USW_PULSE_BANDS]; /* in the latest round */
} usw_pulse_finder;

/* For trials [first, end), in the memory of `lane`. */
usw_status usw_pulse_finder_open(usw_pulse_finder *finder, const usw_pulse_plan *plan, const usw_pass *pass,
                                 int64_t lane, size_t first, size_t end);
void usw_pulse_finder_close(usw_pulse_finder *finder);

/* Where the next block is to be read to. */
usw_planes usw_pulse_finder_inlet(const usw_pulse_finder *finder);

/* Takes the next input samples, a multiple of those that are averaged, which end within the current round,
 * and measures that if they complete it. With no samples, it measures what there is of the last. */
usw_status usw_pulse_finder_take(usw_pulse_finder *finder, const usw_planes *piece);

/* Queues the cleaning of the next round. Past the end of the data, a round is zeros. */
usw_status usw_pulse_finder_clean(usw_pulse_finder *finder);

/* Once the layout's number of rounds is clean: waits for them, and queues their search. Its hits must be
 * fetched before any lane's next search. */
usw_status usw_pulse_finder_search(usw_pulse_finder *finder, double threshold);

/* Brings them to the host, in place of those of the search before. */
usw_status usw_pulse_finder_fetch(usw_pulse_finder *finder);

/* Appends the hits of one of that search's rounds to the events. */
usw_status usw_pulse_finder_hits(const usw_pulse_finder *finder, int round, usw_pulse_tally *events);

#endif
