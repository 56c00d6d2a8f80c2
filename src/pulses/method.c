/* The single-pulse search as a method: one pass over the channels, a round at a time. */
#include "dedisperse/method.h"

#include "base/alloc.h"
#include "pulses/watch.h"

#define NOISE_ROWS 30.0 /* that the list goes down to */
#define SHORTEST_PIPE                                                                                        \
    60.0 /* s: while a pipe's length is not known, it is taken as this, or as what has come */

_Static_assert(sizeof(usw_pulse_plan) <= sizeof(usw_method_plan), "the plan must fit its room");

typedef struct {
    usw_trials averaged;
    usw_pulse_plan plan;
    usw_pass pass;
    usw_pulse_finder *finders;
    usw_pulse_finder *unfetched; /* whose hits are still on the device */
    usw_pulse_watch watch;
    int64_t watched, last;   /* samples whose hits the watch has sifted, and that can have any */
    usw_pulse_trial *trials; /* of all shards */
    int64_t rated;           /* the length for which the watch's rate holds */
} pulse_search;

static bool wanted(const usw_search_options *options)
{
    return options->single_pulses;
}

static usw_status plan(const usw_stream_shape *shape, usw_footprint *footprint, void *planned)
{
    return usw_pulse_plan_declare(shape, footprint, planned);
}

/* Fitted to survey beams, on an H100 and on one core. The sums cost about as much for each sample of sweep
 * that the trials span, unless they are very close, or so far apart that each sums its own channels. */
static double seconds(const void *planned, bool gpu)
{
    const double per_round = gpu ? 7e-5 : 0, per_value = gpu ? 1.7e-11 : 8e-9, per_sum = gpu ? 9e-12 : 7.5e-9;
    usw_trials averaged;
    usw_pulse_plan opened;
    usw_pulse_plan_open(planned, &averaged, &opened);
    const usw_pulse_layout *layout = &opened.layout;
    const usw_trials *trials = layout->trials;
    const double nchans = (double)trials->header.nchans;
    const size_t end = trials->first + trials->count;
    double lanes = 0, sums = 0;
    for (size_t i = trials->first; i < end; i = usw_trials_group_end(trials, i))
        lanes++;
    for (size_t i = trials->first; i < end; i++) {
        const usw_trial *trial = &trials->dms.trials[i];
        const double factor = ldexp(1, usw_pulse_level_of(layout, trial->downsample));
        const double step = i > 0 ? (trial->dm - trial[-1].dm) * layout->sweep / factor : INFINITY;
        sums += fmax(fmin(step, nchans / 24), 0.7) / factor;
    }
    return (double)usw_max(trials->header.nsamples, 0) *
           (lanes * (per_round / (double)layout->round + per_value * nchans) +
            per_sum * sums * (layout->nbands > 1 ? 1 : 0.75));
}

static void describe_trials(const pulse_search *self, int64_t nsamples)
{
    const usw_pulse_layout *layout = &self->plan.layout;
    const usw_dm_list *dms = &layout->trials->dms;
    const double skewness = self->finders->skewness / fmax(self->finders->rounds, 1);
    for (size_t i = 0; i < dms->count; i++) {
        const int level = usw_pulse_level_of(layout, dms->trials[i].downsample);
        const int64_t factor = INT64_C(1) << level;
        self->trials[i] = (usw_pulse_trial){dms->trials[i].dm, layout->trials->header.tsamp * (double)factor,
                                            nsamples >> level, usw_ceil_div(layout->widest, factor),
                                            skewness / sqrt(2 * (double)factor)};
    }
}

/* The threshold follows the size of the search, which for a pipe is the data so far. */
static void set_threshold(pulse_search *self)
{
    const usw_trials *trials = self->plan.layout.trials;
    const int64_t so_far = self->finders->received, least = (int64_t)(SHORTEST_PIPE / trials->header.tsamp);
    if (self->rated > 0 && so_far <= self->rated + self->rated / 16)
        return;
    self->rated = trials->header.nsamples >= 0 ? trials->header.nsamples : usw_max(so_far, least);
    describe_trials(self, self->rated);
    self->watch.rate =
        usw_pulse_noise_rate_of(self->trials, trials->dms.count, &self->watch.band, self->plan.layout.nbands);
    const double least_snr = self->plan.options->min_snr;
    self->watch.threshold =
        fmin(usw_pulse_threshold(&self->watch.rate, NOISE_ROWS), least_snr > 0 ? least_snr : INFINITY);
}

static void destroy(void *state)
{
    pulse_search *self = state;
    if (!self)
        return;
    usw_pulse_watch_close(&self->watch);
    for (int64_t lane = 0; self->finders && lane < self->pass.lanes; lane++)
        usw_pulse_finder_close(&self->finders[lane]);
    free(self->finders);
    free(self->trials);
    free(self);
}

static usw_status begin(const void *planned, const usw_pass *pass, void **state)
{
    pulse_search *self;
    USW_TRY(USW_NEW(self, 1));
    *state = self;
    *self = (pulse_search){.pass = *pass, .last = INT64_MAX};
    usw_pulse_plan_open(planned, &self->averaged, &self->plan);
    const usw_trials *trials = self->plan.layout.trials;
    USW_TRY(USW_NEW(self->trials, trials->dms.count));
    USW_TRY(USW_NEW(self->finders, pass->lanes));
    for (int64_t lane = 0; lane < pass->lanes; lane++)
        USW_TRY(usw_pulse_finder_open(&self->finders[lane], &self->plan, pass, lane, pass->edges[lane],
                                      pass->edges[lane + 1]));
    self->watch = (usw_pulse_watch){
        .pass = &self->pass, .finders = self->finders, .band = usw_pulse_band_of(&trials->header)};
    return usw_pulse_watch_open(&self->watch);
}

static usw_status fetch(pulse_search *self)
{
    usw_pulse_finder *finder = self->unfetched;
    self->unfetched = NULL;
    return finder ? usw_pulse_finder_fetch(finder) : USW_OK;
}

/* Once every lane has fetched a search's hits, the watch has them a round at a time. */
static usw_status watch(pulse_search *self)
{
    const usw_pulse_layout *layout = &self->plan.layout;
    const int64_t fetched = self->finders[self->pass.lanes - 1].fetched;
    for (int round = 0; self->watched < fetched && self->watched < self->last; round++) {
        for (int64_t lane = 0; lane < self->pass.lanes; lane++)
            USW_TRY(usw_pulse_finder_hits(&self->finders[lane], round, &self->watch.open));
        self->watched += layout->round;
        self->watch.rate.skewness = usw_pulse_skewness(
            &self->watch.band, self->finders->fetched_skewness[round] * sqrt(layout->trials->header.tsamp));
        USW_TRY(usw_pulse_watch_advance(&self->watch, self->watched, false));
    }
    return USW_OK;
}

/* The host sifts one search's hits while the device runs the next, unless someone is waiting for them. */
static usw_status run_round(pulse_search *self)
{
    const usw_pulse_layout *layout = &self->plan.layout;
    for (usw_pulse_finder *finder = self->finders; finder < self->finders + self->pass.lanes; finder++) {
        USW_TRY(usw_pulse_finder_clean(finder));
        if (finder->cleaned - finder->searched < layout->rounds * layout->round)
            continue;
        USW_TRY(fetch(self));
        if (finder == self->finders)
            set_threshold(self);
        USW_TRY(usw_pulse_finder_search(finder, self->watch.threshold));
        self->unfetched = finder;
        USW_TRY(watch(self));
    }
    if (!self->pass.live)
        return USW_OK;
    USW_TRY(fetch(self));
    return watch(self);
}

static usw_planes inlet(const void *state, int64_t lane)
{
    return usw_pulse_finder_inlet(&((const pulse_search *)state)->finders[lane]);
}

static usw_status push(void *state, const usw_planes *blocks)
{
    pulse_search *self = state;
    const usw_pulse_finder *first = self->finders;
    const int64_t round = self->plan.layout.round;
    const int64_t factor = self->plan.layout.averaged, total = blocks->count / factor;
    for (int64_t done = 0, count; done < total; done += count) {
        count = usw_min(total - done, round - first->received % round);
        for (int64_t lane = 0; lane < self->pass.lanes; lane++) {
            usw_planes piece = blocks[lane];
            piece.data += done * factor;
            piece.count = count * factor;
            USW_TRY(usw_pulse_finder_take(&self->finders[lane], &piece));
        }
        while (first->received >= usw_max(first->cleaned + 2 * round, USW_FIRST_ROUNDS * round))
            USW_TRY(run_round(self));
    }
    return USW_OK;
}

/* Rounds of zeros follow the data, until the last sweep that began in them has left the band. */
static usw_status finish(void *state, usw_mask_report *mask)
{
    pulse_search *self = state;
    const usw_pulse_layout *layout = &self->plan.layout;
    const usw_pulse_finder *first = self->finders;
    const size_t *edges = self->pass.edges, end = edges[self->pass.lanes];
    for (int64_t lane = 0; lane < self->pass.lanes; lane++)
        USW_TRY(usw_pulse_finder_take(&self->finders[lane], &(usw_planes){0}));
    const int top = layout->nlevels - 1;
    self->last = first->received + (int64_t)ceil(layout->trials->dms.trials[end - 1].dm * layout->sweep) +
                 ((int64_t)first->arrays.levels[top].ahead << top);
    while (first->searched < self->last)
        USW_TRY(run_round(self));
    USW_TRY(fetch(self));
    USW_TRY(watch(self));
    USW_TRY(usw_pulse_watch_advance(&self->watch, self->watched, true));
    describe_trials(self, first->received);
    const usw_pulse_tally searched = {
        .trials = self->trials + edges[0], .ntrials = end - edges[0], .nbands = layout->nbands};
    USW_TRY(usw_pulse_tally_add(self->pass.hits, &searched));
    return usw_running_report(first->cleaner, mask);
}

static usw_status collect(const usw_method_scope *scope, void *hits, usw_results *results,
                          usw_message_fn warn, void *user)
{
    usw_pulse_tally *tally = hits;
    const usw_pulse_band band = usw_pulse_band_of(&scope->trials->header);
    if (tally->lost_below > 0)
        usw_tell(warn, user, "the list of single pulses filled up: some below S/N %.1f were dropped",
                 tally->lost_below);
    return usw_pulses_rows(tally, &band, scope->options->min_snr, &results->pulses, &results->npulses);
}

static const usw_stream_method stream = {plan, usw_pulse_block, seconds, begin, inlet, push, finish, destroy};

const usw_method usw_method_pulses = {.wanted = wanted, .collect = collect, .stream = &stream};
