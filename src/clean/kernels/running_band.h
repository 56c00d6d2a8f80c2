/* Cleaning from running statistics: what the channels have in common. */
#ifndef USW_CLEAN_KERNELS_RUNNING_BAND_H
#define USW_CLEAN_KERNELS_RUNNING_BAND_H

#include "clean/kernels/running.h"
#include "device/team.h"

#define RUNNING_SPIKE 7.0F /* six sigmas of a sample less the mean of two others */

/* With fewer channels, a dispersed signal has much of itself in the undispersed sum. */
enum { RUNNING_FEWEST_CHANNELS = 12, RUNNING_EVIDENCE = 8 };

TEAM_INLINE int64_t running_part_edge(const usw_running_args *args, int64_t part)
{
    return part * args->round.rows / USW_BAND_PARTS;
}

/* Adds the parts up into four quarters, which take the first four rows, and those into a fifth. */
TEAM_INLINE void running_add_parts(const usw_running_args *args, int time)
{
    float *parts = args->parts + time, quarters[4] = {0, 0, 0, 0};
    for (int part = 0; part < USW_BAND_PARTS; part++)
        quarters[part / (USW_BAND_PARTS / 4)] += parts[part * args->length];
    for (int quarter = 0; quarter < 4; quarter++)
        parts[quarter * args->length] = quarters[quarter];
    parts[4 * args->length] = (quarters[0] + quarters[1]) + (quarters[2] + quarters[3]);
}

/* Every quarter of the band rises and falls again within the gap, which no dispersed pulse does. */
TEAM_RARE bool running_is_spike(const usw_running_args *args, int time, float height, float sigma)
{
    const float sign = copysignf(1, height);
    for (int quarter = 0; quarter < 4; quarter++) {
        const float *at = args->parts + quarter * args->length + time;
        const float peak = sign * *at, early = sign * at[-args->spike_gap], late = sign * at[args->spike_gap];
        const float rise = peak - (early + late) / 2;
        if (rise < 0.3F * fabsf(height) / 4 || team_max(team_max(early, late), 0) > 0.5F * rise + 2 * sigma)
            return false;
    }
    return true;
}

/* By a team. */
TEAM_INLINE void running_count_channels(const usw_running_args *args)
{
    float channels = 0;
    TEAM_STREAM(reduction(+ : channels))
    for (int64_t c = TEAM_RANK; c < args->round.rows; c += TEAM_SIZE)
        channels += args->summaries[c].usable ? 1.0F : 0.0F;
    channels = team_sum(channels);
    if (TEAM_RANK == 0)
        args->band->channels = channels;
}

/* The noise in the sum. */
TEAM_INLINE float running_sigma(const usw_running_args *args)
{
    return args->band->channels >= RUNNING_FEWEST_CHANNELS ? sqrtf(args->band->channels) : INFINITY;
}

/* A warp for each lump. Over a spike, the sum takes the level on its two sides. */
TEAM_INLINE void running_find_spikes(const usw_running_args *args, int index)
{
    const int gap = args->spike_gap, length = (int)(args->length / USW_ROUND_LUMPS);
    const float *sums = args->parts + 4 * args->length, sigma = running_sigma(args);
    float sum = 0, power = 0, spikes = 0;
    for (int t = index * length + TEAM_LANE; t < (index + 1) * length; t += TEAM_LANES) {
        const bool inside = gap > 0 && t >= gap && t + gap < args->round.count;
        const float fill = inside ? (sums[t - gap] + sums[t + gap]) / 2 : 0, height = sums[t] - fill;
        const bool spiked =
            inside && fabsf(height) > RUNNING_SPIKE * sigma && running_is_spike(args, t, height, sigma / 2);
        const float value = spiked ? fill : sums[t];
        args->spiked[t] = spiked;
        args->sums[t] = value;
        sum += value;
        power += spiked ? 0 : value * value;
        spikes += spiked ? 1.0F : 0.0F;
    }
    const usw_running_lump lump = {team_warp_sum(sum), team_warp_sum(power), team_warp_sum(spikes)};
    if (TEAM_LANE == 0)
        args->band->lumps[index] = lump;
}

/* Whether the sum spends much of the round far from where noise would keep it. Pulses do not, being short.
 * Once it is being subtracted, far less will do, since the search would take red noise that came back for
 * pulses. */
TEAM_INLINE bool running_is_switching(const usw_running_args *args, float *lumps)
{
    const bool subtracting = args->band->subtracting && args->index > 0;
    const int lump = (int)(args->length / USW_ROUND_LUMPS), count = (int)(args->round.count / lump);
    const float sigma = running_sigma(args);
    for (int i = TEAM_RANK; i < count; i += TEAM_SIZE)
        lumps[i] = args->band->lumps[i].sum / (float)lump / sigma;
    team_sync();
    float apart = 0, offset = 0, astray = 0;
    for (int i = TEAM_RANK; i < count; i += TEAM_SIZE) {
        const float limit = lumps[i] + 6 / sqrtf((float)lump);
        int above = 0;
        for (int j = 0; j < count; j++)
            above += lumps[j] > limit;
        apart += 7 * above > count ? 1.0F : 0.0F;
        offset += fabsf(lumps[i]) > 1 + 2 / sqrtf((float)lump) ? 1.0F : 0.0F;
        astray += fabsf(lumps[i]) > 2 / sqrtf((float)lump) ? 1.0F : 0.0F;
    }
    astray = subtracting ? team_sum(astray) : 0;
    apart = team_sum(apart);
    offset = team_sum(offset);
    return 7 * apart > (float)count || 4 * offset > 3 * (float)count || 5 * astray > (float)count;
}

/* Subtraction begins when most of the last rounds ask for it, and ends when few do. */
TEAM_RARE void running_weigh(const usw_running_args *args)
{
    usw_running_band *band = args->band;
    const int64_t first = usw_max(args->tested - RUNNING_EVIDENCE, 0), known = args->tested - first;
    int64_t switching = 0;
    for (int64_t round = first; round < args->tested; round++)
        switching += band->switching[round % USW_ROUNDS_KEPT];
    band->subtracting = band->subtracting && args->index > 0 ? 4 * switching > known
                                                             : switching >= 3 && 10 * switching >= 7 * known;
}

/* One team for the whole band. `lumps` has room for USW_ROUND_LUMPS values. */
TEAM_INLINE void running_find_common(const usw_running_args *args, float *lumps)
{
    const bool switching = running_is_switching(args, lumps);
    float power = 0, spikes = 0;
    for (int i = TEAM_RANK; i < USW_ROUND_LUMPS; i += TEAM_SIZE) {
        power += args->band->lumps[i].power;
        spikes += args->band->lumps[i].spikes;
    }
    power = team_sum(power);
    spikes = team_sum(spikes);
    if (TEAM_RANK != 0)
        return;
    args->band->power = power;
    args->band->spikes = (args->index > 0 ? args->band->spikes : 0) + (int64_t)spikes;
    args->band->switching[args->index % USW_ROUNDS_KEPT] = switching;
    running_weigh(args);
}

#endif
