#include "jobs/search/shrink.h"

enum { FEWEST_VALUES = 1 << 12, MOST_CUTS = 26, FEW_SERIES = 8 };

#define SCRATCH_COST (1.0 / 12) /* of halving a stage's working buffers */

/* Each saving changes `sizes` and returns what that costs, or returns 0 if it has no more to give. A cost of
 * 1 is that of doubling the passes over the input. `plan` is that of the step before. */

static double more_batches(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    const int64_t before = sizes->splits;
    if (plan->sweep.job.max_trials <= 1 || before >= (int64_t)plan->share.count)
        return 0;
    sizes->splits += 1 + before / 16;
    /* Stored power is read again far more cheaply than the input. */
    return (1 - (double)before / (double)sizes->splits) * (sizes->channels.stored > 0 ? 0.5 : 1);
}

static double fewer_stored(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    (void)plan;
    if (sizes->channels.stored == 0)
        return 0;
    const int64_t before = sizes->channels.stored--;
    /* The last is worth more, since without it every batch repeats the coherent stage. */
    return before == 1 ? 4 : 1 / (double)before;
}

/* Input that the host can keep costs only the bus, which runs beside the work and hides samples of few bits.
 */
static double read_again(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    if (!sizes->channels.resident)
        return 0;
    sizes->channels.resident = false;
    const size_t bytes = usw_channels_input_bytes(&plan->channels);
    const bool kept = usw_keep_plan_for(bytes, plan->job.run->host_limit, 0, 1).bytes == bytes;
    return kept ? fmin(usw_channels_feed(&plan->channels)->layout.bits / 8.0, 4) : 4;
}

static double smaller_blocks(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    (void)plan;
    sizes->channels.values /= 2;
    return sizes->channels.values >= FEWEST_VALUES ? 2 * SCRATCH_COST : 0;
}

static double smaller_chirps(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    const bool shrunk = plan->channels.voltages &&
                        usw_chirp_shrink(&plan->channels.detector.chirp.job, &sizes->channels.chirp);
    return shrunk ? SCRATCH_COST : 0;
}

static double smaller_sweep(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    return plan->swept && usw_sweep_shrink(&plan->sweep.job, &sizes->sweep) ? 2 * SCRATCH_COST : 0;
}

static double smaller_searches(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    if (plan->ntiers == 0 || ++sizes->search_cuts > MOST_CUTS)
        return 0;
    /* A few series are searched in nearly the time of one. */
    return plan->tiers[0].cost.batch > FEW_SERIES ? SCRATCH_COST : 3 * SCRATCH_COST;
}

static double smaller_streams(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    return plan->lanes > 0 && ++sizes->stream_cuts <= MOST_CUTS ? SCRATCH_COST : 0;
}

static double fewer_lanes(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    return usw_observation_can_rewind(plan->job.observation) && usw_reduce(&sizes->channels.lanes, 1) ? 0.5
                                                                                                      : 0;
}

static double fewer_followed(const usw_search_plan *plan, usw_search_sizes *sizes)
{
    (void)plan;
    return ++sizes->follow_cuts <= 6 ? 0.5 : 0;
}

static double (*const savings[])(const usw_search_plan *plan, usw_search_sizes *sizes) = {
    more_batches,  fewer_stored,     read_again,      smaller_blocks, smaller_chirps,
    smaller_sweep, smaller_searches, smaller_streams, fewer_lanes,    fewer_followed};

/* By the estimate of work areas. */
static bool place(const usw_search_job *job, const usw_search_sizes *sizes, usw_footprint *footprint,
                  usw_search_plan *plan)
{
    *footprint = (usw_footprint){0};
    return usw_search_declare(job, sizes, footprint, plan) == USW_OK &&
           usw_footprint_place(footprint, NULL) == USW_OK;
}

static bool fits(const usw_search_job *job, const usw_search_sizes *sizes, size_t budget)
{
    usw_footprint footprint;
    usw_search_plan plan;
    return place(job, sizes, &footprint, &plan) && footprint.total_bytes <= budget;
}

/* Scopes that share bytes hide one another's savings, so a quarter of what is hidden counts too. */
static double weigh(const usw_search_job *job, const usw_search_sizes *sizes, usw_search_plan *plan)
{
    usw_footprint footprint;
    if (!place(job, sizes, &footprint, plan))
        return INFINITY;
    double all = (double)footprint.work_area_bytes;
    for (int i = 0; i < footprint.nbuffers; i++)
        all += (double)footprint.buffers[i].bytes;
    return 0.75 * (double)footprint.total_bytes + 0.25 * all;
}

/* Giving up the resident input or the stored power frees so much that the lesser savings are taken back. */
static void start_afresh(const usw_search_sizes *top, const usw_search_sizes *before, usw_search_sizes *sizes)
{
    const usw_channels_choice chosen = sizes->channels;
    const bool unstored = before->channels.stored > 0 && chosen.stored == 0;
    if (!unstored && before->channels.resident == chosen.resident)
        return;
    *sizes = *top;
    sizes->channels.resident = chosen.resident;
    if (unstored)
        sizes->channels.stored = 0;
}

/* Makes the best of the changes that cost less than `most`, and returns its cost, or 0 if there is none. */
static double step(const usw_search_fit *fit, double most, usw_search_sizes *next)
{
    const usw_search_sizes current = *next;
    usw_search_plan plan, tried;
    const double weight = weigh(&fit->job, &current, &plan);
    unsigned spent = current.spent;
    double best = 0, paid = 0;
    for (size_t i = 0; i < USW_COUNT(savings); i++) {
        usw_search_sizes sizes = current;
        double cost = !(spent >> i & 1), saved = 0;
        /* A step may save nothing where the next would. */
        while (cost > 0 && !(saved > 0) && (cost = savings[i](&plan, &sizes)) > 0)
            saved = weight - weigh(&fit->job, &sizes, &tried);
        if (!(saved > 0)) {
            spent |= 1U << i;
        } else if (cost < most && saved / cost > best) {
            best = saved / cost;
            paid = cost;
            *next = sizes;
        }
    }
    next->spent = spent;
    start_afresh(&fit->steps[0], &current, next);
    return paid;
}

/* The last step may save far more than is needed, where smaller ones would do for less. */
static void try_smaller_steps(const usw_search_fit *fit, usw_search_sizes sizes, double cost, size_t budget,
                              usw_search_sizes *next)
{
    do {
        const double paid = step(fit, 0.99 * cost, &sizes);
        if (paid <= 0)
            return;
        cost -= paid;
    } while (!fits(&fit->job, &sizes, budget));
    *next = sizes;
}

static bool shrink(void *context, usw_choice *choice, size_t budget)
{
    usw_search_fit *fit = context;
    if (choice->level + 1 == USW_MAX_FIT_STEPS)
        return false;
    const usw_search_sizes *current = &fit->steps[choice->level];
    usw_search_sizes *next = &fit->steps[choice->level + 1];
    *next = *current;
    const double cost = step(fit, INFINITY, next);
    if (cost == 0)
        return false;
    if (fits(&fit->job, next, budget))
        try_smaller_steps(fit, *current, cost, budget, next);
    choice->level++;
    return true;
}

static usw_status declare(void *context, const usw_choice *choice, usw_footprint *footprint)
{
    usw_search_fit *fit = context;
    return usw_search_declare(&fit->job, &fit->steps[choice->level], footprint, &fit->plan);
}

usw_status usw_search_fit_begin(const usw_search_job *job, usw_search_fit *fit, usw_planner *planner)
{
    fit->job = *job;
    *planner = (usw_planner){.context = fit, .declare = declare, .shrink = shrink};
    return usw_search_choose(job, &fit->steps[0]);
}

size_t usw_search_fit_bytes(const usw_search_fit *fit, const usw_choice *choice, usw_path path)
{
    usw_run_options run = *fit->job.run;
    usw_search_job job = fit->job;
    run.path = path;
    job.run = &run;
    usw_search_sizes top, sizes = fit->steps[choice->level];
    if (usw_search_choose(&job, &top) != USW_OK)
        return 0;
    if (fit->job.run->path ==
        USW_PATH_TUNED) { /* the staged paths have no use for the fused kernels' sizes */
        sizes.sweep = top.sweep;
        sizes.channels.chirp = top.channels.chirp;
    }
    usw_footprint footprint;
    usw_search_plan plan;
    return place(&job, &sizes, &footprint, &plan) ? footprint.total_bytes : 0;
}
