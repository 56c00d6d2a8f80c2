#include "jobs/search/channels.h"

#include "base/alloc.h"
#include "dedisperse/sweep.h"

enum { PASSES_THAT_REPAY_PINNING = 4 };

struct usw_channels {
    const usw_channels_plan *plan;
    usw_workspace *workspace;
    usw_progress *progress;
    usw_unpacker *unpacker;
    usw_detector *detector;
    usw_cleaner *cleaner;
    usw_clean_options clean;
    int64_t *masked_rows; /* for voltages, behind clean.channels */
    int64_t passes;
    bool learnt; /* the cleaner has seen the first pass */
};

bool usw_has_real_samples(const usw_observation *observation)
{
    return usw_observation_layout(observation, 1, 1).nparts == 1;
}

usw_chirp_job usw_channels_chirp_job(const usw_channels_job *job)
{
    return (usw_chirp_job){.header = usw_observation_header(job->observation),
                           .dms = &job->trials->coherent,
                           .options = job->run,
                           .target = job->target,
                           .real_samples = usw_has_real_samples(job->observation),
                           .nchan = job->trials->nchan,
                           .ndec = job->trials->ndec,
                           .bits = 8};
}

usw_status usw_channels_declare(const usw_channels_job *job, const usw_channels_choice *choice,
                                usw_footprint *footprint, usw_channels_plan *plan)
{
    const usw_header *header = &job->trials->header;
    *plan = (usw_channels_plan){.job = *job,
                                .voltages = job->trials->coherent.count > 0,
                                /* One channel cannot tell interference from the sky. */
                                .masked = job->clean->enabled && header->nchans > 1};
    plan->cleaned = plan->masked && !job->one_pass;
    plan->injector = usw_injector_declare(header, job->injections, footprint);
    if (plan->cleaned)
        plan->cleaner = usw_cleaner_declare(header, !job->run->cufft, job->trials->count > 0, footprint);
    /* A power of two fits a stream's rounds. */
    const int64_t samples = usw_pow2_above(choice->values / header->nchans + 1) / 2;
    const int64_t values =
        header->nchans * (header->nsamples < 0 ? samples : usw_min(samples, header->nsamples));
    plan->block = job->one_pass ? usw_round_up(usw_max(values / header->nchans, 1), 64)
                                : usw_sweep_block(header, &job->trials->dms,
                                                  usw_max(plan->cleaner.alignment, 64), values);
    if (!plan->voltages) {
        plan->unpacker =
            usw_unpacker_declare(footprint, job->target, job->observation, plan->block, choice->resident);
        return USW_OK;
    }
    plan->detector = (usw_detector_plan){
        .nsamples = header->nsamples, .block = plan->block, .stored = choice->stored, .rings = choice->lanes};
    const usw_chirp_job chirp = usw_channels_chirp_job(job);
    USW_TRY(usw_chirp_declare(&chirp, &choice->chirp, footprint, &plan->detector.chirp));
    usw_detector_declare(job->observation, choice->resident, footprint, &plan->detector);
    return USW_OK;
}

size_t usw_channels_input_bytes(const usw_channels_plan *plan)
{
    const int64_t blocks = plan->voltages
                               ? usw_ceil_div(plan->detector.nsamples, plan->detector.chirp.nforward *
                                                                           plan->detector.chirp.per_segment)
                               : usw_ceil_div(plan->job.trials->header.nsamples, plan->block);
    return (size_t)usw_max(blocks, 0) * usw_channels_feed(plan)->layout.bytes;
}

size_t usw_channels_keep(usw_channels_plan *plan, int64_t passes, size_t needed, int64_t sharers)
{
    usw_feed_plan *feed = plan->voltages ? &plan->detector.feed : &plan->unpacker.feed;
    if (plan->job.target.gpu && !feed->resident && passes >= PASSES_THAT_REPAY_PINNING)
        feed->keep =
            usw_keep_plan_for(usw_channels_input_bytes(plan), plan->job.run->host_limit, needed, sharers);
    return feed->keep.bytes;
}

/* Users know a file's subbands, but not the channels that they will be cut into. */
static usw_status mask_subbands(usw_channels *channels)
{
    const usw_channels_job *job = &channels->plan->job;
    const usw_header *input = usw_observation_header(job->observation), *detected = &job->trials->header;
    const int64_t nchan = job->trials->nchan;
    USW_TRY(USW_NEW(channels->masked_rows, job->clean->nchannels * nchan));
    channels->clean.channels = channels->masked_rows;
    channels->clean.nchannels = 0;
    for (int64_t i = 0; i < job->clean->nchannels; i++) {
        const int64_t subband = job->clean->channels[i];
        if (subband < 0 || subband >= input->nchans)
            return usw_fail(USW_ERROR_ARGUMENT, "subband %lld cannot be masked: there are %lld",
                            (long long)subband, (long long)input->nchans);
        const double centre = (input->freqs[subband] - detected->freqs[0]) / detected->foff;
        const int64_t first = llround(centre - (double)(nchan - 1) / 2);
        for (int64_t row = usw_max(first, 0); row < usw_min(first + nchan, detected->nchans); row++)
            channels->masked_rows[channels->clean.nchannels++] = row;
    }
    return USW_OK;
}

usw_status usw_channels_create(usw_workspace *workspace, const usw_channels_plan *plan,
                               usw_progress *progress, usw_channels **created)
{
    const usw_channels_job *job = &plan->job;
    USW_TRY(USW_NEW(*created, 1));
    usw_channels *channels = *created;
    *channels =
        (usw_channels){.plan = plan, .workspace = workspace, .progress = progress, .clean = *job->clean};
    channels->clean.enabled = plan->masked;
    if (plan->masked && plan->voltages)
        USW_TRY(mask_subbands(channels));
    if (plan->cleaned)
        USW_TRY(usw_cleaner_create(&plan->cleaner, &job->trials->header, &channels->clean, workspace,
                                   &channels->cleaner));
    return plan->voltages
               ? usw_detector_create(workspace, &plan->detector, job->observation, progress,
                                     &channels->detector)
               : usw_unpacker_create(workspace, &plan->unpacker, job->observation, true, &channels->unpacker);
}

void usw_channels_destroy(usw_channels *channels)
{
    if (!channels)
        return;
    usw_cleaner_destroy(channels->cleaner);
    usw_detector_destroy(channels->detector);
    usw_unpacker_destroy(channels->unpacker);
    free(channels->masked_rows);
    free(channels);
}

usw_status usw_channels_inject(usw_channels *channels, const usw_injection *injections)
{
    const usw_channels_plan *plan = channels->plan;
    return usw_injector_load(&plan->injector, channels->workspace, plan->job.observation, plan->job.trials,
                             injections);
}

usw_status usw_channels_start(usw_channels *channels, const size_t *wanted, size_t count)
{
    channels->passes++;
    return channels->detector ? usw_detector_start(channels->detector, wanted, count)
                              : usw_unpacker_start(channels->unpacker);
}

static usw_status show_progress(const usw_channels *channels, const usw_planes *block)
{
    const double length = (double)channels->plan->job.trials->header.nsamples;
    return usw_progress_show(channels->progress, block->count == 0 ? 1
                                                 : length > 0      ? (double)block->first / length
                                                                   : 0);
}

usw_status usw_channels_next_raw(usw_channels *channels, usw_planes *blocks, int64_t lanes)
{
    USW_TRY(channels->detector ? usw_detector_next(channels->detector, blocks, lanes)
                               : usw_unpacker_next(channels->unpacker, blocks));
    for (int64_t lane = 0; lane < lanes; lane++)
        USW_TRY(usw_injector_add(&channels->plan->injector, channels->workspace, &blocks[lane]));
    if (channels->cleaner && !channels->learnt) {
        channels->learnt = blocks->count == 0;
        USW_TRY(channels->learnt ? usw_cleaner_decide(channels->cleaner)
                                 : usw_cleaner_gather(channels->cleaner, blocks));
    }
    return show_progress(channels, blocks);
}

const usw_clean_options *usw_channels_clean_options(const usw_channels *channels)
{
    return &channels->clean;
}

/* As usw_cleaner_unpack, for voltages. */
static usw_status widen_clean(usw_channels *channels, usw_planes *planes)
{
    usw_clean_apply clean = {0};
    USW_TRY(usw_detector_fetch(channels->detector, planes));
    if (channels->workspace->device->gpu)
        USW_TRY(usw_cleaner_describe(channels->cleaner, planes, &clean));
    USW_TRY(usw_detector_fill(channels->detector, planes, &clean));
    return clean.levels ? USW_OK : usw_cleaner_apply(channels->cleaner, planes);
}

usw_status usw_channels_next(usw_channels *channels, usw_planes *planes)
{
    if (channels->cleaner && channels->plan->job.injections == 0) {
        USW_TRY(channels->detector ? widen_clean(channels, planes)
                                   : usw_cleaner_unpack(channels->cleaner, channels->unpacker, planes));
        return show_progress(channels, planes);
    }
    USW_TRY(usw_channels_next_raw(channels, planes, 1));
    return channels->cleaner && planes->count > 0 ? usw_cleaner_apply(channels->cleaner, planes) : USW_OK;
}

usw_status usw_channels_start_lowest(usw_channels *channels, size_t upcoming)
{
    size_t wanted[USW_MAX_STORED] = {0}, count = 1;
    const size_t ncoherent = channels->plan->job.trials->coherent.count;
    for (size_t next = upcoming > 0 ? upcoming : 1; count < USW_MAX_STORED && next < ncoherent; next++)
        wanted[count++] = next;
    return usw_channels_start(channels, wanted, count);
}

usw_status usw_channels_find_interference(usw_channels *channels, float *scratch, size_t upcoming,
                                          usw_mask_report *mask)
{
    if (!channels->cleaner)
        return USW_OK;
    if (!channels->learnt)
        USW_TRY(usw_channels_start_lowest(channels, upcoming));
    while (!channels->learnt)
        USW_TRY(usw_channels_next_raw(channels,
                                      &(usw_planes){.data = scratch, .pitch = channels->plan->block}, 1));
    return usw_cleaner_report(channels->cleaner, mask);
}

usw_status usw_channels_report(usw_channels *channels, usw_run_report *run)
{
    run->passes = channels->passes;
    return channels->detector ? usw_detector_report(channels->detector, run)
                              : usw_unpacker_count(channels->unpacker, run);
}
