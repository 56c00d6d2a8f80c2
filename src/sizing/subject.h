/* One setting of a sweep as a job: its observation, real or standing in, and its trials. */
#ifndef USW_SIZING_SUBJECT_H
#define USW_SIZING_SUBJECT_H

#include "unsweep/sizing.h"

/* A size of 0 is left to the request. */
typedef struct {
    int64_t nsub, ndm, nchan;
    bool keep_dm_range; /* spread `ndm` trials over the range of `range_ndm` of them */
    int64_t range_ndm;
    usw_run_options run;
} usw_sizing_setting;

/* Both expect a request whose command is not automatic. They fill in the row's sizes and its plan. */
usw_status usw_setting_describe(const usw_sizing_request *request, const usw_sizing_setting *setting,
                                usw_sizing_row *row);

/* The row must have been described. Its plan becomes that of the run. */
usw_status usw_setting_measure(const usw_sizing_request *request, const usw_sizing_setting *setting,
                               usw_sizing_row *row);

/* Fills in the capacities and their ceiling, about the given setting. */
usw_status usw_find_capacities(const usw_sizing_request *request,
                               const usw_sizing_setting settings[USW_PATHS], usw_sizing *sizing);

#endif
