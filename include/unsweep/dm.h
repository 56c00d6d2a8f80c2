/* Lists of trial dispersion measures, in pc/cm^3. */
#ifndef UNSWEEP_DM_H
#define UNSWEEP_DM_H

#include "unsweep/observation.h"

#define USW_MAX_TRIALS 1000000

typedef struct {
    double dm;
    int64_t downsample; /* input samples averaged into one */
} usw_trial;

/* Trials in rising order of DM, none repeated or negative. Release with usw_dm_list_free. */
typedef struct {
    usw_trial *trials;
    size_t count;
} usw_dm_list;

/* `count` trials, `step` apart. */
USW_API usw_status usw_dm_list_even(double first, double step, int64_t count, usw_dm_list *list);

/* Steps and downsampling that follow the smearing, as PRESTO's DDplan chooses them. The header's refdm counts
 * as removed within channels. With `downsample` above 0, every trial uses that factor. */
USW_API usw_status usw_dm_list_plan(const usw_header *header, double low, double high, int64_t downsample,
                                    usw_dm_list *list);

/* "DM", "LO:HI" (planned) or "LO:HI:STEP" (both ends included). `downsample` is as above; with 0, only a
 * planned range is downsampled. */
USW_API usw_status usw_dm_list_parse(const char *text, const usw_header *header, int64_t downsample,
                                     usw_dm_list *list);

/* DMs from a text file, in any order. */
USW_API usw_status usw_dm_list_read(const char *path, int64_t downsample, usw_dm_list *list);

USW_API void usw_dm_list_free(usw_dm_list *list);

#endif
