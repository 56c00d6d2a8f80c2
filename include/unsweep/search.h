/* Searching an observation for pulsars and bursts, folding known ones, and merging the results. */
#ifndef UNSWEEP_SEARCH_H
#define UNSWEEP_SEARCH_H

#include "unsweep/clean.h"
#include "unsweep/dm.h"
#include "unsweep/memory.h"
#include "unsweep/results.h"

#define USW_MAX_SHARDS 100000

/* Fill with usw_search_options_init. Lists are borrowed for the call. */
typedef struct {
    /* The trials: `dms`, or if that is NULL a plan from dm_low to dm_high. A time series needs neither. */
    const usw_dm_list *dms;
    double dm_low, dm_high;
    int64_t downsample; /* of planned trials; 0 lets it follow the smearing */
    /* Of a filterbank, the DM removed within its channels; of voltages, the only coherent trial. NaN takes
     * the first from the header, and plans the second. */
    double coherent_dm;
    /* For voltages; 0 plans each from the band and the DMs. */
    int64_t nchan;        /* channels to a subband */
    int64_t ndec;         /* detected samples averaged into one */
    double coherent_step; /* between coherent trials */

    bool periodic, single_pulses;
    double max_acceleration;       /* m/s^2, of either sign */
    double min_period, max_period; /* s */
    int harmonics;                 /* the most that are summed: a power of two up to 32 */
    double max_width;              /* of a pulse, in s */
    int64_t fold;                  /* how many of the best candidates to fold; -1 for the promising ones */
    int64_t refine;                /* the same for pulses, which are measured again at full resolution */
    usw_clean_options clean;
    int64_t shard, nshards; /* this run's share of the trials, counted from 1 */
} usw_search_options;

/* Where results go, besides being returned. NULL or a zeroed struct sends them nowhere. */
typedef struct {
    const char *folder; /* made if it is missing; NULL or "/dev/null" writes nothing */
    bool force;         /* replace earlier results, rather than refuse at once */
    /* Optional. They are called once the rows are final, best first, and return false to cancel. */
    bool (*candidate)(void *user, const usw_candidate *candidate);
    bool (*pulse)(void *user, const usw_pulse *pulse);
    void *user;
} usw_search_output;

/* Rows are best first, with the flagged ones last. Release with usw_results_free, even after a failure. */
typedef struct {
    usw_candidate *candidates;
    size_t ncandidates;
    usw_pulse *pulses;
    size_t npulses;
    size_t *candidate_beams, *pulse_beams; /* in a survey, each row's index in `beams`; otherwise NULL */
    char **beams;
    size_t nbeams;
    usw_mask_report mask;
    usw_run_report run;
} usw_results;

USW_API void usw_search_options_init(usw_search_options *options);
USW_API void usw_results_free(usw_results *results);

/* Cleans, dedisperses, searches, sifts, and folds or measures again what it found. The observation is read
 * several times, so it cannot be a pipe. Trials whose sweep leaves too little of it are dropped with a
 * warning. `results` may be NULL, here and below. */
USW_API usw_status usw_search(usw_observation *observation, const usw_search_options *options,
                              const usw_run_options *run, const usw_search_output *output,
                              usw_results *results);

/* What that search would take on a GPU. No samples are read. */
USW_API usw_status usw_search_memory(usw_observation *observation, const usw_search_options *options,
                                     const usw_run_options *run, usw_memory_plan *plan);

/* A rough ephemeris, which folding refines. The period is topocentric and holds at mid-observation. */
typedef struct {
    double dm, period_s, acceleration_m_s2;
} usw_ephemeris;

/* Reads the rows of a candidates.csv that are not flagged, or any table with a DM and a period. Periods with
 * an epoch_mjd are carried to the middle of this observation if it lies within it. Free `ephemerides`. */
USW_API usw_status usw_ephemerides_read(const char *path, const usw_header *header,
                                        usw_ephemeris **ephemerides, size_t *count);

/* Gives one candidate for each ephemeris, in the same order. Of the options, this uses the cleaning, the
 * settings for voltages, and max_acceleration: with 0, accelerations stay as given. */
USW_API usw_status usw_fold(usw_observation *observation, const usw_ephemeris *ephemerides, size_t count,
                            const usw_search_options *options, const usw_run_options *run,
                            const usw_search_output *output, usw_results *results);

/* A zeroed struct has the defaults. */
typedef struct {
    int64_t max_beams; /* a signal seen in more beams is interference; 0 chooses from their number */
    bool skip_failed;  /* a beam whose results are missing or damaged is reported, and the rest are merged */
    usw_message_fn message;
    void *user;
} usw_merge_options;

/* Merges folders that usw_search or this function wrote. The shards of a search, all of which must be there,
 * give the rows of one run. Different observations give one ranked survey, whose false_alarms count for all
 * of them together. `options` may be NULL. */
USW_API usw_status usw_merge(const char *const *folders, size_t count, const usw_merge_options *options,
                             const usw_search_output *output, usw_results *results);

#endif
