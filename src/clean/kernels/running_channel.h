/* Cleaning from running statistics, one channel at a time: measuring it, following its level and judging its
 * cells. */
#ifndef USW_CLEAN_KERNELS_RUNNING_CHANNEL_H
#define USW_CLEAN_KERNELS_RUNNING_CHANNEL_H

#include "clean/kernels/running.h"
#include "device/team.h"

#define RUNNING_OUTLIER 6.0F  /* sigmas */
#define RUNNING_HINT 2.5F     /* sigmas at which a neighbour begins to count */
#define RUNNING_LOUD 2.5F     /* sigmas of variance, in each of three cells together */
#define RUNNING_SUSPECT 2e-3F /* of recent cells: one that was bad counts for some 20 rounds */
#define RUNNING_HOPELESS 0.3F

enum { RUNNING_MEAN, RUNNING_VARIANCE };
enum { RUNNING_FEWEST_SAMPLES = 8, RUNNING_SIDE = 3, RUNNING_FARTHEST = 8, RUNNING_LONG_RUN = 16 };

typedef struct {
    float centre, spread;
} running_average;

/* What a warp shares. A value that is absent is INFINITY. */
typedef struct {
    float levels[TEAM_FEW], powers[TEAM_FEW], offsets[TEAM_FEW];
} running_memory;

/* The mean of the values near their median, which is steadier than the median, and their scatter. A few
 * values can scatter little by chance, so those within `near` times the median count in any case. */
TEAM_INLINE running_average running_robust(const float *values, int count, float near, float *offsets)
{
    running_average average = {0, 0};
    team_warp_sync();
    if (count == 0)
        return average;
    const float median = team_warp_median(values, count);
    for (int i = TEAM_LANE; i < TEAM_FEW; i += TEAM_LANES)
        offsets[i] = fabsf(values[i] - median);
    team_warp_sync();
    average.spread = 1.4826F * team_warp_median(offsets, count);
    const float limit = team_max(3.5F * average.spread, near * median);
    float sum = 0, kept = 0;
    TEAM_SIMD(reduction(+ : sum, kept))
    for (int i = TEAM_LANE; i < TEAM_FEW; i += TEAM_LANES) {
        sum += offsets[i] <= limit ? values[i] - median : 0;
        kept += offsets[i] <= limit ? 1.0F : 0.0F;
    }
    average.centre = median + team_warp_sum(sum) / team_max(team_warp_sum(kept), 1);
    return average;
}

TEAM_INLINE usw_round_stats *running_stats(const usw_running_args *args, int64_t round, int64_t channel)
{
    return args->stats + round % USW_ROUNDS_KEPT * args->round.rows + channel;
}

/* A warp for each cell. */
TEAM_INLINE void running_measure(const usw_running_args *args, int64_t channel)
{
    usw_round_stats *stats = running_stats(args, args->index, channel);
    const int64_t cell = args->length / USW_ROUND_CELLS;
    for (int c = TEAM_RANK / TEAM_LANES; c < USW_ROUND_CELLS; c += TEAM_SIZE / TEAM_LANES) {
        const float *samples = args->round.data + channel * args->round.pitch + c * cell;
        const int length = (int)usw_clamp(args->round.count - c * cell, 0, cell);
        float count = 0, sum = 0, squares = 0, cubes = 0;
        TEAM_STREAM(reduction(+ : count, sum))
        for (int i = TEAM_LANE; i < length; i += TEAM_LANES) {
            count += samples[i] != 0 ? 1.0F : 0.0F;
            sum += samples[i];
        }
        count = team_warp_sum(count);
        const float mean = team_warp_sum(sum) / team_max(count, 1);
        TEAM_STREAM(reduction(+ : squares, cubes))
        for (int i = TEAM_LANE; i < length; i += TEAM_LANES) {
            const float offset = samples[i] != 0 ? samples[i] - mean : 0;
            squares += offset * offset;
            cubes += offset * offset * offset;
        }
        squares = team_warp_sum(squares);
        cubes = team_warp_sum(cubes);
        if (TEAM_LANE != 0)
            continue;
        const bool known = count >= RUNNING_FEWEST_SAMPLES && squares < 1e37F;
        /* A constant leaves only the rounding error of its mean. */
        const float variance = known && squares > 1e-10F * count * mean * mean ? squares / (count - 1) : 0;
        const float skewness = cubes / squares / sqrtf(variance) * count / (count - 2);
        stats->count[c] = known ? count : 0;
        stats->mean[c] = known ? mean : 0;
        stats->variance[c] = variance;
        stats->skews[c] = fabsf(skewness) < 100 ? skewness : 0;
    }
}

/* From the cells to the round. */
TEAM_INLINE void running_summarise(usw_round_stats *stats, running_memory *memory)
{
    float count = 0, sum = 0, samples = 0, third = 0, usual = 0;
    for (int c = TEAM_LANE; c < TEAM_FEW; c += TEAM_LANES) {
        const bool varies = c < USW_ROUND_CELLS && stats->variance[c] > 0;
        memory->powers[c] = varies ? stats->variance[c] : INFINITY;
        count += varies ? 1.0F : 0.0F;
        sum += varies ? stats->mean[c] * stats->count[c] : 0;
        samples += varies ? stats->count[c] : 0;
    }
    count = team_warp_sum(count);
    samples = team_warp_sum(samples);
    const float level = team_warp_sum(sum) / samples;
    const float near = 10 / sqrtf(team_max(samples / USW_ROUND_CELLS, 1));
    const running_average power = running_robust(memory->powers, (int)count, near, memory->offsets);
    for (int c = TEAM_LANE; c < USW_ROUND_CELLS; c += TEAM_LANES) {
        const float ratio = stats->variance[c] / power.centre;
        third += ratio > 0 && ratio < 1 + near ? stats->skews[c] * ratio * sqrtf(ratio) : 0;
        usual += ratio > 0 && ratio < 1 + near ? 1.0F : 0.0F;
    }
    const float skewness = team_warp_sum(third) / team_max(team_warp_sum(usual), 1);
    if (TEAM_LANE != 0)
        return;
    stats->level = count > 0 ? level : NAN;
    stats->power = power.centre;
    stats->scatter = count > 0 ? power.spread / power.centre : 0;
    stats->skewness = skewness;
}

/* A warp for each channel, once its cells are measured. The level and the noise are those of most of the last
 * rounds, so that no pulse moves them. */
TEAM_INLINE void running_follow(const usw_running_args *args, int64_t channel, running_memory *memory)
{
    running_summarise(running_stats(args, args->index, channel), memory);
    team_warp_sync();
    float count = 0, scatter = 0, skewness = 0;
    for (int i = TEAM_LANE; i < TEAM_FEW; i += TEAM_LANES) {
        const usw_round_stats *stats = running_stats(args, usw_max(args->index - i, 0), channel);
        const bool known = i < USW_ROUNDS_KEPT - 1 && i <= args->index && !isnan(stats->level);
        memory->levels[i] = known ? stats->level : INFINITY;
        memory->powers[i] = known ? stats->power : INFINITY;
        count += known ? 1.0F : 0.0F;
        scatter += known ? team_min(stats->scatter, 1) : 0;
        skewness += known ? stats->skewness : 0;
    }
    count = team_warp_sum(count);
    const running_average level = running_robust(memory->levels, (int)count, 0, memory->offsets);
    const float near = 8 / sqrtf((float)args->length);
    const float sigma = sqrtf(running_robust(memory->powers, (int)count, near, memory->offsets).centre);
    const bool useful = args->wanted[channel] && sigma > 1e-18F;
    const usw_running_recent recent = {level.centre, useful ? sigma : 0, useful ? level.spread / sigma : 0,
                                       1.1F * team_warp_sum(scatter) / team_max(count, 1),
                                       team_warp_sum(skewness) / team_max(count, 1)};
    if (TEAM_LANE == 0)
        args->recent[channel] = recent;
}

/* How far a cell stands out, in sigmas. Cells count from the start of the round, and may lie outside it. */
TEAM_RARE float running_excess(const usw_running_args *args, int64_t channel, int cell, int kind)
{
    const int64_t at = args->index * USW_ROUND_CELLS + cell;
    if (at < 0 || at >= args->measured * USW_ROUND_CELLS)
        return 0;
    const usw_round_stats *stats = running_stats(args, at / USW_ROUND_CELLS, channel);
    const usw_running_recent *state = &args->recent[channel];
    const float count = stats->count[at % USW_ROUND_CELLS];
    if (count == 0)
        return 0;
    if (kind == RUNNING_MEAN)
        return (stats->mean[at % USW_ROUND_CELLS] - state->level) / state->sigma /
               team_max(1 / sqrtf(count), state->wander);
    /* The fourth root of a variance is close to Gaussian. */
    const float ratio = sqrtf(stats->variance[at % USW_ROUND_CELLS]) / state->sigma;
    return 4 * (sqrtf(ratio) - 1) / team_max(sqrtf(2 / count), state->scatter);
}

/* The next channel of any use, going one way from `from`, or -1 if none is near `channel`. */
TEAM_INLINE int64_t running_neighbour(const usw_running_args *args, int64_t channel, int64_t from, int step)
{
    for (int64_t next = from + step; next >= 0 && next < args->round.rows; next += step)
        if ((next - channel) * step > RUNNING_FARTHEST)
            break;
        else if (args->recent[next].sigma > 0)
            return next;
    return -1;
}

/* Whether a channel shows something like this excess, at a time that dispersion allows. */
TEAM_RARE bool running_shares(const usw_running_args *args, int64_t channel, int cell, int kind, float excess)
{
    const float wanted = team_max(fabsf(excess) / (kind == RUNNING_MEAN ? 8 : 4), RUNNING_HINT);
    for (int step = 0; step <= 2 * args->reach; step++) {
        const int away = step % 2 ? (step + 1) / 2 : -step / 2;
        if (copysignf(1, excess) * running_excess(args, channel, cell + away, kind) >= wanted)
            return true;
    }
    return false;
}

/* Dispersion can show in two channels if the pulse is short. One that goes on into the next cell needs four,
 * and so does one in a `suspect` channel, since bursty channels coincide by chance. They need not be side by
 * side, since bursts scintillate. */
TEAM_RARE bool running_stands_alone(const usw_running_args *args, int64_t channel, int cell, int kind,
                                    bool suspect)
{
    const float excess = running_excess(args, channel, cell, kind);
    if ((kind == RUNNING_MEAN ? fabsf(excess) : excess) < RUNNING_OUTLIER)
        return false;
    const float lasting = team_max(running_excess(args, channel, cell - 1, kind) / excess,
                                   running_excess(args, channel, cell + 1, kind) / excess);
    const bool goes_on = lasting > 0.25F && lasting * fabsf(excess) > RUNNING_OUTLIER;
    const int needed = suspect || goes_on ? RUNNING_SIDE : 1;
    int sharing = 0, asked = 0;
    for (int step = -1; step <= 1; step += 2) {
        int64_t other = channel;
        for (int i = 0; i < RUNNING_SIDE && sharing < needed; i++) {
            other = running_neighbour(args, channel, other, step);
            if (other < 0)
                break;
            asked++;
            sharing += running_shares(args, other, cell, kind, excess);
        }
    }
    return sharing < needed && sharing < asked;
}

/* A level that wanders far more than noise would make it, and than its neighbours' do. */
TEAM_RARE bool running_is_restless(const usw_running_args *args, int64_t channel)
{
    const float wander = args->recent[channel].wander;
    if (wander * sqrtf((float)args->length) < 4)
        return false;
    int calmer = 0, asked = 0;
    for (int step = -1; step <= 1; step += 2)
        for (int64_t other = channel; (other = running_neighbour(args, channel, other, step)) >= 0; asked++)
            calmer += 4 * args->recent[other].wander < wander;
    return 2 * calmer > asked;
}

/* Whether a cell's mean has risen by more than its samples scatter. It must have been measured. */
TEAM_INLINE bool running_is_raised(const usw_running_args *args, int64_t channel, int cell)
{
    const int64_t at = args->index * USW_ROUND_CELLS + cell;
    const usw_round_stats *stats = running_stats(args, at / USW_ROUND_CELLS, channel);
    return stats->mean[at % USW_ROUND_CELLS] - args->recent[channel].level >
           sqrtf(stats->variance[at % USW_ROUND_CELLS]);
}

/* Whether the cell is in a run whose noise is louder than usual. A short pulse fills no more than two cells.
 * A wide one raises them too, and then the run must outlast it. */
TEAM_RARE bool running_is_loud(const usw_running_args *args, int64_t channel, int cell)
{
    int run = 0;
    bool raised = false;
    for (int step = -1; step <= 1; step += 2)
        for (int at = cell + (step > 0);
             run < RUNNING_LONG_RUN && running_excess(args, channel, at, RUNNING_VARIANCE) > RUNNING_LOUD;
             at += step, run++)
            raised |= running_is_raised(args, channel, at);
    return run >= (raised ? RUNNING_LONG_RUN : 3);
}

/* A warp for each channel. */
TEAM_INLINE void running_judge(const usw_running_args *args, int64_t channel)
{
    usw_running_channel *state = &args->channels[channel];
    const usw_running_recent recent = args->recent[channel];
    const usw_round_stats *stats = running_stats(args, args->index, channel);
    const bool comparing = args->masking && args->round.rows >= 4;
    const bool fresh = args->index == 0 || state->sigma == 0;
    float kept = 0, alone = 0, masked = fresh ? 0 : state->masked;
    const bool suspect = masked > RUNNING_SUSPECT;
    for (int c = TEAM_LANE; c < USW_ROUND_CELLS && recent.sigma > 0; c += TEAM_LANES) {
        const bool still = stats->variance[c] == 0 && stats->mean[c] <= recent.level;
        const bool bad = comparing && (running_stands_alone(args, channel, c, RUNNING_MEAN, suspect) ||
                                       running_stands_alone(args, channel, c, RUNNING_VARIANCE, suspect));
        const bool loud = running_excess(args, channel, c, RUNNING_VARIANCE) > RUNNING_LOUD &&
                          running_is_loud(args, channel, c);
        state->scales[c] = still || bad ? 0 : 1 / (loud ? sqrtf(stats->variance[c]) : recent.sigma);
        kept += still || bad ? 0 : stats->count[c];
        alone += bad ? 1.0F / USW_ROUND_CELLS : 0;
    }
    kept = team_warp_sum(kept);
    masked += (team_warp_sum(alone) - masked) / USW_ROUNDS_KEPT;
    const bool usable =
        recent.sigma > 0 && masked < RUNNING_HOPELESS && !(comparing && running_is_restless(args, channel));
    for (int c = TEAM_LANE; c < USW_ROUND_CELLS && !usable; c += TEAM_LANES)
        state->scales[c] = 0;
    team_warp_sync();
    if (TEAM_LANE != 0)
        return;
    state->before = fresh ? recent.level : state->level;
    state->level = recent.level;
    state->sigma = recent.sigma;
    state->masked = masked;
    const usw_running_summary summary = {usable ? kept : 0, recent.skewness, usable};
    args->summaries[channel] = summary;
}

#endif
