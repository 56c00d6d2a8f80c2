#include "jobs/search/plan.h"

#include "results/injected.h"

/* A batch repeats the work on the channels, so it should hold a trial for each of them, within these
 * bounds, or this many samples where that is more. Larger ones are hardly faster. */
enum { FEWEST_GOOD_TRIALS = 128, MOST_GOOD_TRIALS = 1024 };
#define GOOD_SAMPLES(gpu) ((gpu) ? INT64_C(1) << 31 : INT64_C(1) << 28)
#define BLOCK_VALUES(device) (INT64_C(1) << ((device)->gpu ? 25 : (device)->threads > 1 ? 20 : 19))
#define ROUND_VALUES                                                                                         \
    (INT64_C(1) << 26) /* beside the series, dedispersion may as well have several waves of work */
#define STORED_BYTES(gpu) ((gpu) ? INT64_C(20) << 30 : INT64_C(2) << 30)
enum { MOST_FOLLOWED = 64 }; /* in one pass */

static const usw_device *device_of(const usw_search_job *job)
{
    static const usw_device recent = {.gpu = true, .threads = 1, .processors = 132};
    return job->device ? job->device : &recent;
}

static usw_channels_job channels_job(const usw_search_job *job)
{
    return (usw_channels_job){job->observation,
                              job->trials,
                              &job->options->clean,
                              job->run,
                              usw_target_of(job->device),
                              usw_injections_wanted(job->options),
                              !usw_needs_series(job->options)};
}

static int64_t longest(const usw_trials *trials, size_t trial)
{
    return usw_sweep_length(&trials->header, trials->dms.trials[trial], trials->header.nsamples);
}

/* Tiers are cut from the whole list, so that a trial is searched alike in whichever shard it falls. */
static usw_status find_tiers(usw_search_plan *plan)
{
    const usw_trials *trials = plan->job.trials;
    const usw_trial *all = trials->dms.trials;
    for (size_t first = 0, end = 0; first < trials->first + trials->count; first = end) {
        while (end < trials->dms.count && all[end].downsample == all[first].downsample)
            end++;
        if (end <= trials->first)
            continue;
        if (plan->ntiers == USW_MAX_TIERS)
            return usw_fail(USW_ERROR_ARGUMENT, "the trial DMs change their downsampling more than %d times",
                            USW_MAX_TIERS - 1);
        plan->tiers[plan->ntiers++] =
            (usw_search_tier){.first = first, .end = end, .pitch = usw_round_up(longest(trials, first), 64)};
    }
    return USW_OK;
}

const usw_search_tier *usw_search_tier_of(const usw_search_plan *plan, size_t trial)
{
    const usw_search_tier *tier = plan->tiers;
    while (trial >= tier->end)
        tier++;
    return tier;
}

static size_t fill_batch(const usw_search_plan *plan, size_t first, size_t limit, int64_t *samples)
{
    size_t end = first;
    int64_t used = 0;
    for (bool more = true; more && end < limit;) {
        const usw_search_tier *tier = usw_search_tier_of(plan, end);
        const int64_t left = usw_min((int64_t)tier->end, (int64_t)limit) - (int64_t)end;
        const int64_t taken = usw_min(left, (plan->room - used) / tier->pitch);
        end += (size_t)taken;
        used += taken * tier->pitch;
        more = taken == left && !plan->tiers_apart;
    }
    *samples = used;
    return end;
}

size_t usw_search_batch_end(const usw_search_plan *plan, size_t first)
{
    int64_t samples;
    return fill_batch(plan, first, usw_trials_group_end(plan->job.trials, first), &samples);
}

/* Counts the batches for plan->room, cuts that to what they use, and returns the most trials in one. */
static int64_t walk_batches(usw_search_plan *plan)
{
    const usw_trials *trials = plan->job.trials;
    int64_t most_samples = 0, most_trials = 0;
    plan->batches = 0;
    for (size_t first = trials->first, end, limit = 0; first < trials->first + trials->count; first = end) {
        int64_t samples;
        if (first >= limit)
            limit = usw_trials_group_end(trials, first);
        end = fill_batch(plan, first, limit, &samples);
        most_samples = usw_max(most_samples, samples);
        most_trials = usw_max(most_trials, (int64_t)(end - first));
        plan->batches++;
    }
    plan->room = most_samples;
    return most_trials;
}

static int64_t widest_pitch(const usw_search_plan *plan)
{
    int64_t pitch = 0;
    for (size_t i = 0; i < plan->ntiers; i++)
        pitch = usw_max(pitch, plan->tiers[i].pitch);
    return pitch;
}

static int64_t split_batches(usw_search_plan *plan, int64_t splits)
{
    plan->room = INT64_MAX;
    walk_batches(plan);
    const int64_t pitch = usw_max(widest_pitch(plan), 1);
    plan->room = usw_round_up(usw_ceil_div(plan->room, usw_max(splits, 1)), pitch);
    return walk_batches(plan);
}

static const usw_stream_method *stream_of(const usw_search_job *job, int method)
{
    return job->trials->count > 0 && usw_methods[method]->wanted(job->options) ? usw_methods[method]->stream
                                                                               : NULL;
}

/* Runs of trials with one coherent DM. */
static int64_t count_groups(const usw_trials *trials)
{
    int64_t groups = 0;
    for (size_t at = trials->first; at < trials->first + trials->count; at = usw_trials_group_end(trials, at))
        groups++;
    return groups;
}

static usw_status outline(const usw_search_job *job, const usw_search_sizes *sizes, usw_footprint *footprint,
                          usw_search_plan *plan)
{
    const usw_trials *trials = job->trials;
    *plan = (usw_search_plan){.job = *job, .sweep_options = *job->run, .tiers_apart = sizes->sweep.level > 0};
    const usw_channels_job channels = channels_job(job);
    USW_TRY(usw_channels_declare(&channels, &sizes->channels, footprint, &plan->channels));
    if (trials->count == 0)
        return USW_OK;
    plan->share = (usw_dm_list){trials->dms.trials + trials->first, trials->count};
    for (int i = 0; i < USW_METHODS; i++)
        plan->lanes = stream_of(job, i) ? sizes->channels.lanes : plan->lanes;
    plan->stream_passes = plan->lanes > 0 ? usw_ceil_div(count_groups(trials), plan->lanes) : 0;
    plan->series_wanted = !channels.one_pass;
    if (!plan->series_wanted)
        return USW_OK;
    plan->swept = trials->header.kind != USW_SERIES || plan->share.trials[0].downsample > 1;
    if (plan->channels.voltages) { /* -N, -n and -f mean the coherent transforms */
        plan->sweep_options.nbin = plan->sweep_options.nforward = 0;
        plan->sweep_options.overlap = -1;
    }
    USW_TRY(find_tiers(plan));
    plan->sweep.job =
        (usw_sweep_job){&trials->header, &plan->share,         &plan->sweep_options,
                        channels.target, plan->channels.block, split_batches(plan, sizes->splits)};
    return USW_OK;
}

static usw_status declare_stream(usw_search_plan *plan, int cuts, usw_footprint *footprint)
{
    const usw_search_job *job = &plan->job;
    const usw_stream_shape shape = {
        {job->options, job->trials}, device_of(job), plan->lanes, plan->channels.block, cuts};
    for (int i = 0; i < USW_METHODS; i++)
        if (stream_of(job, i))
            USW_TRY(stream_of(job, i)->plan(&shape, footprint, &plan->streams[i]));
    return USW_OK;
}

/* One pass takes every coherent DM, unless that needs more memory than a search would take unasked and the
 * input can be read again. */
static usw_status choose_one_pass(const usw_search_job *job, bool gpu, usw_search_sizes *sizes)
{
    const usw_header *header = &job->trials->header;
    for (int i = 0; i < USW_METHODS; i++)
        if (stream_of(job, i))
            sizes->channels.values =
                usw_min(sizes->channels.values, header->nchans * stream_of(job, i)->block(header));
    sizes->channels.stored = 0;
    usw_footprint footprint = {0};
    usw_search_plan plan;
    USW_TRY(outline(job, sizes, &footprint, &plan));
    const int first = footprint.nbuffers;
    USW_TRY(declare_stream(&plan, 8, &footprint)); /* with little but what each lane needs for itself */
    size_t bytes = 0;
    for (int i = first; i < footprint.nbuffers; i++)
        bytes += footprint.buffers[i].bytes;
    const size_t room = job->run->memory_limit ? job->run->memory_limit : (size_t)STORED_BYTES(gpu);
    const int64_t most_lanes = usw_max((int64_t)room / usw_max((int64_t)bytes, 1), 1);
    const int64_t passes =
        usw_observation_can_rewind(job->observation) ? usw_ceil_div(plan.stream_passes, most_lanes) : 1;
    sizes->channels.lanes = usw_ceil_div(plan.stream_passes, passes);
    return USW_OK;
}

usw_status usw_search_choose(const usw_search_job *job, usw_search_sizes *sizes)
{
    const usw_trials *trials = job->trials;
    const usw_channels_job channels = channels_job(job);
    const bool gpu = channels.target.gpu;
    *sizes =
        (usw_search_sizes){.channels.values = BLOCK_VALUES(device_of(job)), .channels.lanes = 1, .splits = 1};
    if (trials->coherent.count > 0) {
        const usw_chirp_job chirp = usw_channels_chirp_job(&channels);
        USW_TRY(usw_chirp_choose(&chirp, &sizes->channels.chirp));
        const int64_t fit = STORED_BYTES(gpu) / (trials->header.nchans * trials->header.nsamples);
        sizes->channels.stored = usw_min(usw_min(fit, USW_MAX_STORED), (int64_t)trials->coherent.count);
    }
    if (channels.one_pass)
        return choose_one_pass(job, gpu, sizes);
    usw_footprint footprint = {0};
    usw_search_plan plan;
    USW_TRY(outline(job, sizes, &footprint, &plan));
    if (trials->count > 0) {
        const int64_t rows = usw_clamp(trials->header.nchans, FEWEST_GOOD_TRIALS, MOST_GOOD_TRIALS);
        const int64_t good = usw_max(GOOD_SAMPLES(gpu), rows * widest_pitch(&plan));
        sizes->splits = usw_ceil_div(plan.room, good);
        plan.sweep.job.max_trials = split_batches(&plan, sizes->splits);
    }
    if (plan.swept) {
        USW_TRY(usw_sweep_check(&plan.sweep.job));
        sizes->sweep = usw_sweep_choose(&plan.sweep.job);
        if (gpu && plan.sweep_options.nforward == 0)
            sizes->sweep.nforward =
                usw_max(sizes->sweep.nforward,
                        usw_min(ROUND_VALUES / (sizes->sweep.nbin *
                                                usw_max(trials->header.nchans, sizes->sweep.dm_batch)),
                                64));
    }
    sizes->channels.resident = gpu && usw_search_passes(&plan) > 1;
    return USW_OK;
}

int64_t usw_search_passes(const usw_search_plan *plan)
{
    const usw_trials *trials = plan->job.trials;
    const int64_t cleaning = usw_search_cleans_first(plan), follow = plan->job.folds > 0;
    const int64_t stored = plan->channels.detector.stored;
    int64_t preparing = 0;
    for (int i = 0; i < USW_METHODS; i++)
        preparing += plan->preparing_passes[i];
    if (stored == 0)
        return cleaning + preparing + plan->stream_passes + plan->batches + follow;
    if (trials->count == 0)
        return usw_ceil_div((int64_t)trials->coherent.count, stored);
    const size_t low = usw_trials_coherent(trials, plan->share.trials[0].dm);
    const size_t high = usw_trials_coherent(trials, plan->share.trials[trials->count - 1].dm);
    const int64_t fillings = usw_ceil_div((int64_t)(high - low) + 1 + (cleaning && low > 0), stored);
    return fillings + (fillings > 1 && follow);
}

/* Only the tuned path lets buffers share their bytes. */
static void enter(const usw_search_plan *plan, usw_footprint *footprint)
{
    if (plan->job.run->path == USW_PATH_TUNED)
        usw_footprint_enter(footprint);
}

static void leave(const usw_search_plan *plan, usw_footprint *footprint)
{
    if (plan->job.run->path == USW_PATH_TUNED)
        usw_footprint_leave(footprint);
}

static usw_status declare_searches(const usw_search_plan *plan, int cuts, usw_footprint *footprint,
                                   usw_search_tier *tier)
{
    const usw_trials *trials = plan->job.trials;
    const double tsamp = trials->header.tsamp, factor = (double)trials->dms.trials[tier->first].downsample;
    const usw_series_shape shape = {.scope = {plan->job.options, trials},
                                    .device = device_of(&plan->job),
                                    .samples = longest(trials, tier->first),
                                    .rows =
                                        usw_min(plan->room / tier->pitch, (int64_t)(tier->end - tier->first)),
                                    .tsamp_s = tsamp * factor,
                                    .start_s = trials->start_s + (factor - 1) / 2 * tsamp,
                                    .rolled_off = plan->swept,
                                    .cuts = cuts};
    tier->cost = (usw_method_cost){.trials = 1, .batch = 1};
    for (int i = 0; i < USW_METHODS; i++) {
        if (!usw_takes_series(plan->job.options, i))
            continue;
        enter(plan, footprint);
        USW_TRY(usw_methods[i]->plan(&shape, footprint, &tier->plans[i]));
        leave(plan, footprint);
        const usw_method_cost cost = usw_methods[i]->cost(&tier->plans[i], shape.device);
        tier->cost.trials = fmax(tier->cost.trials, cost.trials);
        tier->cost.seconds += cost.seconds;
        tier->cost.batch = usw_max(tier->cost.batch, cost.batch);
    }
    return USW_OK;
}

static usw_status declare_batch(usw_search_plan *plan, const usw_search_sizes *sizes,
                                usw_footprint *footprint)
{
    /* A time series is unpacked in place, which may fill the last block's whole length. */
    const int64_t samples = plan->swept ? plan->room : usw_round_up(plan->room, plan->channels.block);
    plan->series = usw_footprint_buffer(footprint, "dedispersed series", samples,
                                        plan->swept ? sizeof(usw_short_float) : sizeof(float));
    if (plan->swept) {
        const usw_sweep_job job = plan->sweep.job;
        enter(plan, footprint);
        USW_TRY(usw_sweep_declare(&job, &sizes->sweep, footprint, &plan->sweep));
        plan->piece = usw_footprint_buffer(footprint, "DM samples", plan->sweep.most_output, sizeof(float));
        leave(plan, footprint);
    }
    for (size_t i = 0; i < plan->ntiers; i++)
        USW_TRY(declare_searches(plan, sizes->search_cuts, footprint, &plan->tiers[i]));
    return USW_OK;
}

/* At the sampling of the whole search's first trial, so that every shard prepares alike. */
static void declare_preparing(usw_search_plan *plan, int cuts, usw_footprint *footprint)
{
    const usw_trials *trials = plan->job.trials;
    const int64_t factor = trials->dms.trials[0].downsample, samples = trials->header.nsamples / factor;
    const usw_series_shape shape = {.scope = {plan->job.options, trials},
                                    .device = device_of(&plan->job),
                                    .samples = samples,
                                    .rows = plan->room / 2 / usw_max(samples, 1), /* of floats */
                                    .tsamp_s = trials->header.tsamp * (double)factor,
                                    .cuts = cuts};
    for (int i = 0; i < USW_METHODS; i++)
        if (usw_methods[i]->wanted(plan->job.options) && usw_methods[i]->prepare) {
            enter(plan, footprint);
            plan->preparing_passes[i] =
                usw_methods[i]->plan_preparing(&shape, footprint, &plan->preparing[i]);
            leave(plan, footprint);
        }
}

static void declare_follow_up(usw_search_plan *plan, int cuts, usw_footprint *footprint)
{
    const usw_header *header = &plan->job.trials->header;
    const int64_t most = usw_max(MOST_FOLLOWED >> cuts, 1);
    if (plan->job.folds > 0)
        plan->folder = usw_folder_declare(header, (size_t)usw_min(plan->job.folds, most), footprint);
}

usw_status usw_search_declare(const usw_search_job *job, const usw_search_sizes *sizes,
                              usw_footprint *footprint, usw_search_plan *plan)
{
    footprint->separate_work_areas = job->run->path == USW_PATH_LEGACY;
    USW_TRY(outline(job, sizes, footprint, plan));
    if (plan->lanes > 0) {
        enter(plan, footprint);
        USW_TRY(declare_stream(plan, sizes->stream_cuts, footprint));
        leave(plan, footprint);
    }
    if (plan->channels.job.one_pass)
        return USW_OK;
    if (job->trials->count > 0) {
        enter(plan, footprint);
        USW_TRY(declare_batch(plan, sizes, footprint));
        leave(plan, footprint);
    }
    enter(plan, footprint);
    plan->block = usw_footprint_buffer(footprint, "channel block",
                                       job->trials->header.nchans * plan->channels.block, sizeof(float));
    if (job->trials->count > 0 && plan->channels.cleaned)
        declare_preparing(plan, sizes->search_cuts, footprint);
    enter(plan, footprint);
    declare_follow_up(plan, sizes->follow_cuts, footprint);
    leave(plan, footprint);
    leave(plan, footprint);
    return USW_OK;
}
