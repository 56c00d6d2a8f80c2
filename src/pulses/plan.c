#include "pulses/plan.h"

enum {
    GPU_SCRATCH = 1 << 24, /* floats for each round: enough work for each launch */
    LONGEST_PART = 4096,
    FILE_ROUNDS = 4,      /* in a search */
    SMALL_RING = 1 << 22, /* values */
    /* Samples that a ring holds before the earliest that a pulse touches: for a tile and its margins, or for
     * a cut-out. */
    CONTEXT = USW_PULSE_TILE + USW_LEAF_EXTRA + USW_GROUP_EXTRA
};

static usw_lane_arrays cut_lane(const usw_pulse_plan *plan, usw_slab *slab)
{
    const usw_header *header = &plan->layout.trials->header;
    usw_lane_arrays lane = {0};
    for (int i = 0; i < plan->layout.nlevels; i++) {
        usw_pulse_level *level = &lane.levels[i];
        *level = usw_pulse_level_shape(&plan->layout, i);
        level->length = plan->lengths[i];
        level->pitch = usw_pulse_pitch(level->length);
        level->ring = usw_slab_take(slab, header->nchans * level->pitch,
                                    plan->layout.twins ? sizeof(uint16_t) : sizeof(float));
    }
    lane.ring_bytes = slab->bytes;
    lane.waiting =
        (usw_planes){lane.levels->ring, header->nchans, lane.levels->pitch, 0, lane.levels->length};
    if (plan->waiting > 0) {
        lane.waiting.pitch = lane.waiting.count = plan->waiting;
        USW_SLAB_TAKE(slab, lane.waiting.data, header->nchans * plan->waiting);
    }
    USW_SLAB_TAKE(slab, lane.device_levels, plan->layout.nlevels);
    USW_SLAB_TAKE(slab, lane.rows, plan->room.rows);
    USW_SLAB_TAKE(slab, lane.terms, plan->room.terms);
    USW_SLAB_TAKE(slab, lane.tasks, plan->room.tasks);
    lane.cleaner = usw_running_arrays(header, slab);
    return lane;
}

static usw_shared_arrays cut_shared(const usw_pulse_plan *plan, usw_slab *slab)
{
    usw_shared_arrays shared;
    USW_SLAB_TAKE(slab, shared.scratch, plan->room.scratch);
    USW_SLAB_TAKE(slab, shared.cutout, (int64_t)USW_CUTOUT_SUBBANDS * USW_CUTOUT_COLUMNS);
    USW_SLAB_TAKE(slab, shared.delays, plan->layout.trials->header.nchans);
    USW_SLAB_TAKE(slab, shared.promising, plan->room.tiles * plan->layout.rounds);
    USW_SLAB_TAKE(slab, shared.slots, plan->room.slots * plan->layout.rounds);
    USW_SLAB_TAKE(slab, shared.hits, plan->room.slots * plan->layout.rounds);
    USW_SLAB_TAKE(slab, shared.counters, 1 + plan->room.batches);
    return shared;
}

/* A level holds the sweep of the DMs that it searches. Where that costs little it holds that of all, so that
 * any pulse can be measured at full resolution. */
static usw_status size_rings(const double *highest, usw_pulse_plan *plan)
{
    const usw_pulse_layout *layout = &plan->layout;
    const usw_header *header = &layout->trials->header;
    const double sweep = layout->sweep * (plan->options->cutouts ? 2 : 1);
    for (int level = 0; level < layout->nlevels; level++) {
        const int64_t round = usw_max(layout->round >> level, 2);
        const double all = ldexp(highest[layout->nlevels - 1] * sweep, -level);
        const double held =
            all * (double)header->nchans < SMALL_RING ? all : ldexp(highest[level] * sweep, -level);
        if (held > 0x1p30)
            return usw_fail(USW_ERROR_ARGUMENT,
                            "the sweep at DM %g (%.4g s) is over the limit of 2^30 samples", highest[level],
                            highest[level] * layout->sweep * header->tsamp);
        plan->held[level] =
            (int32_t)usw_round_up((int64_t)held + CONTEXT + (USW_WAITING_ROUNDS + 1) * round, round);
        /* The first round of one search is sifted once the next search has begun, and a round after that has
         * come. */
        const bool waits = level == 0 && plan->waiting == 0;
        plan->lengths[level] = (int32_t)(plan->held[level] + (2 * layout->rounds - 1 + waits) * round);
    }
    return USW_OK;
}

/* A CPU cleans in place. A GPU's rings have half precision, so its samples wait in a ring of their own, and
 * need no copying if blocks and rounds both fit that evenly. */
static void declare_inlet(const usw_stream_shape *shape, usw_footprint *footprint, usw_pulse_plan *plan)
{
    const int64_t round = plan->layout.round, block = plan->block = shape->block;
    const bool direct =
        shape->device->gpu && plan->layout.averaged == 1 && (block % round == 0 || round % block == 0);
    const int64_t unit = direct ? usw_max(block, round) : round;
    plan->waiting = shape->device->gpu ? usw_round_up((USW_FIRST_ROUNDS - 1) * round + unit, unit) : 0;
    if (!direct)
        plan->inlet =
            usw_footprint_buffer(footprint, "channel block",
                                 shape->lanes * plan->layout.trials->header.nchans * block, sizeof(float));
}

/* Several rounds are quicker to search than one, but a pipe's rows must not wait. */
static int most_rounds(const usw_header *header)
{
    return header->nsamples < 0 ? 1 : FILE_ROUNDS;
}

int64_t usw_pulse_block(const usw_header *header)
{
    return most_rounds(header) * usw_running_round(header);
}

static usw_status declare(const usw_stream_shape *shape, const usw_trials *trials, usw_footprint *footprint,
                          usw_pulse_plan *plan)
{
    const usw_header *header = &trials->header;
    *plan = (usw_pulse_plan){
        .options = shape->scope.options,
        .layout = usw_pulse_layout_of(trials, shape->scope.options, usw_running_round(header))};
    const bool gpu = shape->device->gpu;
    /* A CPU gains little from more than two rounds. A search of whole series has room to spare for more. */
    const int rounds = !gpu                              ? (int)usw_min(most_rounds(header), 2)
                       : usw_needs_series(plan->options) ? USW_MOST_ROUNDS
                                                         : most_rounds(header);
    plan->layout.rounds = (int)usw_max(rounds >> (shape->cuts / 2 + (shape->lanes > 1)), 1);
    plan->layout.twins = gpu;
    /* A part reads every channel once, so it should make about as many rows as there are channels. */
    const int64_t part = usw_min((gpu ? 2 : 1) * usw_pow2_above(header->nchans), LONGEST_PART);
    plan->room.part = usw_max(part >> usw_max(shape->cuts - 1, 0), USW_SLOT_SWEEP);
    double highest[USW_PULSE_LEVELS] = {0};
    usw_tree_bound(&plan->layout, &plan->room, highest);
    if (gpu)
        plan->room.scratch = usw_max(
            plan->room.scratch, usw_min(plan->room.all_scratch,
                                        (int64_t)GPU_SCRATCH * plan->layout.rounds >> (shape->cuts + 1) / 2));
    if (plan->room.rows >> USW_KEY_ROW_BITS ||
        (plan->room.terms | plan->room.slots * plan->layout.rounds | plan->room.scratch) >> 31)
        return usw_fail(USW_ERROR_ARGUMENT, "the pulse search cannot take %zu trial DMs at once; use --shard",
                        trials->count);
    declare_inlet(shape, footprint, plan);
    USW_TRY(size_rings(highest, plan));
    usw_slab lane = {0}, shared = {0};
    cut_lane(plan, &lane);
    cut_shared(plan, &shared);
    plan->lane_bytes = lane.bytes;
    plan->lanes = usw_footprint_buffer(footprint, "pulse history", shape->lanes, lane.bytes);
    plan->shared = usw_footprint_buffer(footprint, "pulse sums", 1, shared.bytes);
    footprint->host_bytes +=
        (size_t)(shape->lanes * plan->room.rows) * (sizeof(usw_pulse_row) + sizeof(double));
    return USW_OK;
}

usw_status usw_pulse_plan_declare(const usw_stream_shape *shape, usw_footprint *footprint,
                                  usw_pulse_plan *plan)
{
    const usw_trials averaged = usw_pulse_average(shape->scope.trials, shape->scope.options);
    const usw_status status = declare(shape, &averaged, footprint, plan);
    plan->layout.trials = shape->scope.trials;
    return status;
}

void usw_pulse_plan_open(const usw_pulse_plan *planned, usw_trials *averaged, usw_pulse_plan *plan)
{
    *averaged = usw_pulse_average(planned->layout.trials, planned->options);
    *plan = *planned;
    plan->layout.trials = averaged;
}

usw_lane_arrays usw_lane_arrays_of(const usw_pulse_plan *plan, const usw_workspace *workspace, int64_t lane)
{
    char *memory = usw_workspace_buffer(workspace, plan->lanes);
    return cut_lane(plan, &(usw_slab){memory + (size_t)lane * plan->lane_bytes, 0});
}

usw_shared_arrays usw_shared_arrays_of(const usw_pulse_plan *plan, const usw_workspace *workspace)
{
    return cut_shared(plan, &(usw_slab){usw_workspace_buffer(workspace, plan->shared), 0});
}
