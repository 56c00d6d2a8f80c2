/* The memory plan of a search, or of a fold alone.
 *
 *     the whole job     input, cleaning, detected power
 *       each batch      its series, and in turn: dedispersion, and each search method
 *       a stream        the methods that take one, each with its lanes
 *       before, after   one block of channels, and in turn: each method's preparing, and the folder
 */
#ifndef USW_JOBS_SEARCH_PLAN_H
#define USW_JOBS_SEARCH_PLAN_H

#include "dedisperse/method.h"
#include "dedisperse/sweep.h"
#include "fold/folder.h"
#include "jobs/search/channels.h"

/* All borrowed. */
typedef struct {
    usw_observation *observation;
    const usw_trials *trials;
    const usw_search_options *options;
    const usw_run_options *run;
    const usw_device *device; /* NULL to plan for a recent GPU */
    int64_t folds;            /* the most candidates that will be followed up */
} usw_search_job;

/* The sizes that memory decides. None changes the answer. */
typedef struct {
    usw_channels_choice channels;
    usw_choice sweep;
    int64_t splits;  /* batches for the trials of one coherent DM, or of a filterbank */
    int search_cuts; /* halvings of the series that are searched at once */
    int stream_cuts; /* and of the working memory of the methods that take a stream */
    int follow_cuts; /* halvings of the candidates that are followed up at once */
    unsigned spent;  /* a bit for each way of saving memory that has no more to give */
} usw_search_sizes;

/* A run of trials with the same downsampling. */
typedef struct {
    size_t first, end;
    int64_t pitch; /* between its series */
    usw_method_plan plans[USW_METHODS];
    usw_method_cost cost; /* of one series, for all the methods that are wanted */
} usw_search_tier;

typedef struct {
    usw_search_job job;
    usw_channels_plan channels;
    usw_dm_list share; /* the shard's trials, which are what the sweep knows */
    usw_run_options sweep_options;
    usw_sweep_plan sweep;
    bool swept; /* false for a time series that is searched as it is */
    usw_search_tier tiers[USW_MAX_TIERS];
    size_t ntiers;
    int64_t room;    /* samples for a batch's series */
    int64_t batches; /* in all */
    bool tiers_apart;
    usw_method_plan preparing[USW_METHODS];
    int64_t preparing_passes[USW_METHODS];
    usw_buffer_id series, piece, block;
    usw_folder_plan folder;
    bool series_wanted;
    int64_t lanes, stream_passes; /* both 0 if no method takes a stream */
    usw_method_plan streams[USW_METHODS];
} usw_search_plan;

/* The fastest sizes. This refuses settings that cannot work. */
usw_status usw_search_choose(const usw_search_job *job, usw_search_sizes *sizes);

/* The plan points into itself, so it must stay where it is. */
usw_status usw_search_declare(const usw_search_job *job, const usw_search_sizes *sizes,
                              usw_footprint *footprint, usw_search_plan *plan);

/* The end of the batch that begins at trial `first`. */
size_t usw_search_batch_end(const usw_search_plan *plan, size_t first);

const usw_search_tier *usw_search_tier_of(const usw_search_plan *plan, size_t trial);

/* Whether a stream begins with this trial, which is so for the first at each coherent DM. */
static inline bool usw_search_streams_at(const usw_search_plan *plan, size_t trial)
{
    const usw_trials *trials = plan->job.trials;
    return plan->lanes > 0 && (trial == trials->first || usw_trials_group_end(trials, trial - 1) == trial);
}

/* Whether cleaning needs a pass of its own. A stream's will do, except from voltages. */
static inline bool usw_search_cleans_first(const usw_search_plan *plan)
{
    return plan->channels.cleaned && (plan->lanes == 0 || plan->channels.voltages);
}

/* Passes over the input, if the follow-up takes one. */
int64_t usw_search_passes(const usw_search_plan *plan);

#endif
