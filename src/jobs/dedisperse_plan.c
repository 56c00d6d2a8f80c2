#include "jobs/dedisperse_plan.h"

#include <inttypes.h>
#include <stdio.h>

#include "astro/barycentre.h"
#include "memory/describe.h"

static usw_status declare(void *context, const usw_choice *choice, usw_footprint *footprint)
{
    usw_dedisperse_plan *plan = context;
    usw_sweep_job *job = &plan->job;
    if (plan->clean)
        plan->cleaner = usw_cleaner_declare(job->header, !job->options->cufft, false, footprint);
    /* Blocks shrink with the rest of the plan, and on the CPU they stay within the cache. */
    int64_t round;
    USW_TRY(usw_sweep_round(job, choice, &round));
    const int64_t values = usw_min(round * job->header->nchans / 2, job->target.gpu ? 1 << 24 : 1 << 20);
    job->block = usw_sweep_block(job->header, job->dms, plan->clean ? plan->cleaner.alignment : 1, values);
    plan->unpacker = usw_unpacker_declare(footprint, job->target, plan->observation, job->block, false);
    USW_TRY(usw_sweep_declare(job, choice, footprint, &plan->sweep));
    plan->output = usw_slots_declare(footprint, job->target, "output",
                                     (size_t)plan->sweep.most_output * sizeof(float), 2);
    plan->passes = (plan->sweep.tiers_apart ? (int64_t)plan->sweep.ntiers : 1) + (plan->clean != NULL);
    return USW_OK;
}

static bool shrink(void *context, usw_choice *choice, size_t budget)
{
    (void)budget;
    return usw_sweep_shrink(&((usw_dedisperse_plan *)context)->job, choice);
}

static size_t variants(void *context, const usw_choice *choice, usw_choice list[USW_MAX_VARIANTS])
{
    const usw_sweep_job *job = &((usw_dedisperse_plan *)context)->job;
    return usw_usual_variants(choice, job->options, job->target, job->options->nbin == 0, list);
}

usw_status usw_dedisperse_planner(usw_observation *observation, const usw_dm_list *dms,
                                  const usw_dedisperse_options *options, const usw_run_options *run,
                                  usw_target target, usw_dedisperse_plan *plan, usw_planner *planner,
                                  usw_choice *choice)
{
    const usw_header *header = &plan->header;
    *plan = (usw_dedisperse_plan){.observation = observation,
                                  .header = *usw_observation_header(observation),
                                  .clean = options && options->clean.enabled ? &options->clean : NULL,
                                  .barycentre = options && options->barycentre,
                                  .job = {.header = header, .dms = dms, .options = run, .target = target}};
    USW_TRY(usw_sweep_check(&plan->job));
    if (plan->clean && !usw_observation_can_rewind(observation))
        return usw_fail(USW_ERROR_INPUT, "cleaning reads the input twice, so it cannot come from a pipe");
    if (plan->barycentre && header->nsamples < 0)
        return usw_fail(USW_ERROR_INPUT,
                        "barycentring needs the input's length, so it cannot come from a pipe");
    if (plan->barycentre)
        USW_TRY(usw_barycentre_check(header));
    *choice = usw_sweep_choose(&plan->job);
    double rows = 0;
    for (size_t i = 0; i < dms->count; i++)
        rows += (1 + (double)header->nchans / (double)choice->dm_batch) / (double)dms->trials[i].downsample;
    *planner =
        (usw_planner){plan, declare, shrink, variants,
                      .expected_seconds = rows * (double)header->nsamples * (target.gpu ? 1e-11 : 1e-9)};
    snprintf(planner->shape, sizeof planner->shape,
             "dedisperse, %" PRId64
             " channels, %d bits, %.6g samples per DM, %zu DMs from %.6g to %.6g, downsampled %" PRId64
             " to %" PRId64 "%s",
             header->nchans, header->nbits, usw_lag_per_dm(header), dms->count, dms->trials[0].dm,
             dms->trials[dms->count - 1].dm, dms->trials[0].downsample,
             dms->trials[dms->count - 1].downsample, plan->clean ? ", cleaned" : "");
    return USW_OK;
}

usw_status usw_dedisperse_memory(usw_observation *observation, const usw_dm_list *dms,
                                 const usw_dedisperse_options *options, const usw_run_options *run,
                                 usw_memory_plan *memory)
{
    usw_device *device;
    usw_dedisperse_plan plan;
    usw_planner planner;
    usw_choice choice;
    USW_TRY(usw_describe_open(run, &device));
    usw_status status = usw_dedisperse_planner(observation, dms, options, run, usw_target_of(device), &plan,
                                               &planner, &choice);
    if (status == USW_OK)
        status = usw_describe(&planner, device, run->memory_limit, &choice, memory);
    usw_device_close(device);
    USW_TRY(status);
    memory->nbin = plan.sweep.tiers[0].nbin;
    memory->overlap = plan.sweep.tiers[0].overlap;
    memory->nforward = plan.sweep.tiers[0].nforward;
    memory->passes = plan.passes;
    return USW_OK;
}
