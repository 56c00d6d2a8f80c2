/* Progress through a job that is made of steps of known weight. */
#ifndef USW_PIPELINE_METER_H
#define USW_PIPELINE_METER_H

#include "pipeline/job.h"

typedef struct {
    const usw_job *job;
    double from, to; /* the share of the job that is done before and after the current step */
} usw_meter;

/* Begins a step that is this share of the job. */
static inline void usw_meter_step(usw_meter *meter, double share)
{
    meter->from = meter->to;
    meter->to += share;
}

/* Reports `done` of the current step, and fails if the caller cancels. Only the job's end reports 1. */
static inline usw_status usw_meter_show(const usw_meter *meter, double done)
{
    return usw_job_progress(meter->job, fmin(meter->from + done * (meter->to - meter->from), 0.999));
}

#endif
