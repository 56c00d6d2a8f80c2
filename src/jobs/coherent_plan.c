#include "jobs/coherent_plan.h"

#include <inttypes.h>
#include <stdio.h>

#include "memory/describe.h"

void usw_coherent_options_init(usw_coherent_options *options)
{
    *options = (usw_coherent_options){.nchan = 8, .ndec = 1, .bits = 8, .products = 1};
}

static usw_status declare(void *context, const usw_choice *choice, usw_footprint *footprint)
{
    usw_coherent_plan *plan = context;
    const usw_chirp_job *job = &plan->job;
    const usw_chirp_plan *chirp = &plan->chirp;
    USW_TRY(usw_chirp_declare(job, choice, footprint, &plan->chirp));
    /* The staged paths have cdmt's one block of input and one of output. */
    const int64_t slots = job->options->path == USW_PATH_TUNED ? 2 : 1,
                  samples = chirp->round * chirp->per_segment;
    const usw_layout layout =
        usw_observation_layout(plan->observation, chirp->capacity, chirp->capacity / chirp->nbin);
    plan->feed = usw_feed_declare(footprint, job->target, layout, slots, false);
    plan->pitch = usw_round_up(samples, 32);
    plan->probe_batch = usw_ceil_div(chirp->dm_batch * job->bits, 32);
    plan->planes = usw_footprint_buffer(footprint, "power", plan->probe_batch * chirp->planes,
                                        (size_t)plan->pitch * sizeof(float));
    plan->output =
        usw_slots_declare(footprint, job->target, "output",
                          (size_t)(chirp->dm_batch * chirp->planes * samples * (job->bits / 8)), slots);
    if (job->bits == 8) {
        plan->scales = usw_footprint_buffer(footprint, "levels", (int64_t)job->dms->count * chirp->planes,
                                            sizeof(usw_scale));
        plan->moments = usw_footprint_buffer(footprint, "levels", (int64_t)job->dms->count * chirp->planes,
                                             sizeof(usw_moments));
    }
    return plan->remove_delays ? usw_delays_declare(chirp, plan->pitch, footprint, &plan->delays) : USW_OK;
}

static bool shrink(void *context, usw_choice *choice, size_t budget)
{
    (void)budget;
    return usw_chirp_shrink(&((usw_coherent_plan *)context)->job, choice);
}

/* Bytes are scaled from whole segments, so only float output stays the same at another transform length. */
static size_t variants(void *context, const usw_choice *choice, usw_choice list[USW_MAX_VARIANTS])
{
    const usw_chirp_job *job = &((usw_coherent_plan *)context)->job;
    const bool free_length = job->bits == 32 && job->options->nbin == 0;
    return usw_usual_variants(choice, job->options, job->target, free_length, list);
}

usw_status usw_coherent_staged(const usw_coherent_plan *plan, usw_device *sizer, usw_footprint *footprint)
{
    usw_run_options run = *plan->job.options;
    run.path = USW_PATH_SHARED;
    usw_coherent_plan staged = *plan;
    staged.job.options = &run;
    const usw_choice choice = {plan->chirp.nbin, plan->chirp.nforward, plan->job.header->nchans,
                               .dm_batch = 1};
    return usw_planner_place(&(usw_planner){&staged, .declare = declare}, sizer, &choice, footprint);
}

/* With few DMs, a full batch of output would take back what fusing saves, for a few percent of speed. */
static usw_status stay_below_staged(const usw_planner *planner, usw_choice *choice)
{
    usw_footprint footprint;
    USW_TRY(usw_planner_place(planner, NULL, choice, &footprint));
    size_t tuned = footprint.total_bytes;
    USW_TRY(usw_coherent_staged(planner->context, NULL, &footprint));
    const size_t staged = footprint.total_bytes;
    while (tuned > staged && usw_reduce(&choice->dm_batch, 1)) {
        USW_TRY(usw_planner_place(planner, NULL, choice, &footprint));
        tuned = footprint.total_bytes;
    }
    return USW_OK;
}

usw_status usw_coherent_planner(usw_observation *observation, const usw_dm_list *dms,
                                const usw_coherent_options *options, const usw_run_options *run,
                                usw_target target, usw_coherent_plan *plan, usw_planner *planner,
                                usw_choice *choice)
{
    const usw_header *header = usw_observation_header(observation);
    if (options->bits != 8 && options->bits != 32)
        return usw_fail(USW_ERROR_ARGUMENT, "--bits must be 8 or 32, not %d", options->bits);
    if (options->products != 0 && options->products != 1 && options->products != 4)
        return usw_fail(USW_ERROR_ARGUMENT, "there can be 1 or 4 Stokes parameters, not %" PRId64,
                        options->products);
    *plan = (usw_coherent_plan){.observation = observation,
                                .job = {.header = header,
                                        .dms = dms,
                                        .options = run,
                                        .target = target,
                                        .real_samples = usw_observation_layout(observation, 1, 1).nparts == 1,
                                        .nchan = options->nchan,
                                        .ndec = options->ndec,
                                        .bits = options->bits,
                                        .full_stokes = options->products == 4},
                                .remove_delays = options->remove_delays};
    if (header->kind == USW_VOLTAGE && header->nsamples < 0)
        return usw_fail(USW_ERROR_INPUT, "voltages can come from a pipe only for `search --only pulses`");
    USW_TRY(usw_chirp_choose_rounds(&plan->job, choice));
    const double samples = (double)header->nsamples * (double)header->nchans * (double)(dms->count + 4);
    *planner = (usw_planner){plan, declare, shrink, variants,
                             .expected_seconds = samples * (target.gpu ? 7e-12 : 1e-9)};
    snprintf(planner->shape, sizeof planner->shape,
             "coherent, %" PRId64 " x %.6g MHz at %.6g, %d bits, %zu DMs to %.6g, -c %" PRId64 " -b %" PRId64
             " --bits %d%s%s",
             header->nchans, header->foff, header->freqs[0], header->nbits, dms->count,
             dms->trials[dms->count - 1].dm, options->nchan, options->ndec, options->bits,
             plan->job.full_stokes ? " IQUV" : "", plan->remove_delays ? " aligned" : "");
    return stay_below_staged(planner, choice);
}

usw_status usw_coherent_memory(usw_observation *observation, const usw_dm_list *dms,
                               const usw_coherent_options *options, const usw_run_options *run,
                               usw_memory_plan *memory)
{
    usw_device *device;
    usw_coherent_plan plan;
    usw_planner planner;
    usw_choice choice;
    USW_TRY(usw_describe_open(run, &device));
    usw_status status =
        usw_coherent_planner(observation, dms, options, run, usw_target_of(device), &plan, &planner, &choice);
    if (status == USW_OK)
        status = usw_describe(&planner, device, run->memory_limit, &choice, memory);
    usw_device_close(device);
    USW_TRY(status);
    memory->nbin = plan.chirp.nbin;
    memory->overlap = plan.chirp.overlap;
    memory->nforward = plan.chirp.nforward;
    memory->passes = 1;
    return USW_OK;
}
