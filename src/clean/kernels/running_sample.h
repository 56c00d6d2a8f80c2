/* Cleaning from running statistics: what becomes of each sample, once its round has been decided. */
#ifndef USW_CLEAN_KERNELS_RUNNING_SAMPLE_H
#define USW_CLEAN_KERNELS_RUNNING_SAMPLE_H

#include "clean/kernels/running.h"
#include "device/team.h"

#define RUNNING_WILDEST 1e6F /* sigmas: more would round away the noise in a sum */

/* A channel's level runs in a straight line through the round. */
typedef struct {
    float level, slope, scale;
} running_ramp;

TEAM_INLINE running_ramp running_ramp_of(const usw_running_args *args, int64_t channel, int cell)
{
    const usw_running_channel *state = &args->channels[channel];
    const running_ramp ramp = {state->before, (state->level - state->before) * (1 / (float)args->length),
                               state->scales[cell]};
    return ramp;
}

TEAM_INLINE float running_sample(running_ramp ramp, int time, float sample)
{
    const float value = (sample - (ramp.level + ramp.slope * (float)time)) * ramp.scale;
    return sample != 0 ? team_min(team_max(value, -RUNNING_WILDEST), RUNNING_WILDEST) : 0;
}

/* What a channel takes from the undispersed sum: in place of a spike, and off its other samples. */
typedef struct {
    float fill, loss;
} running_shares_of_sum;

/* By a team. Under switching, each channel loses its own multiple of the sum, since a diode's step differs
 * among them. */
TEAM_INLINE running_shares_of_sum running_shares_for(const usw_running_args *args, int64_t channel)
{
    running_shares_of_sum shares = {1 / team_max(args->band->channels, 1), 0};
    if (!args->band->subtracting || !(args->band->power > 0))
        return shares;
    const float *samples = args->round.data + channel * args->round.pitch, *sums = args->sums;
    const uint8_t *spiked = args->spiked;
    const int cell = (int)(args->length / USW_ROUND_CELLS);
    float product = 0;
    for (int c = TEAM_RANK / TEAM_LANES; c < USW_ROUND_CELLS; c += TEAM_SIZE / TEAM_LANES) {
        const running_ramp ramp = running_ramp_of(args, channel, c);
        const int end = (int)usw_min((int64_t)(c + 1) * cell, args->round.count);
        TEAM_STREAM(reduction(+ : product))
        for (int t = c * cell + TEAM_LANE; t < end; t += TEAM_LANES)
            product += (1 - (float)spiked[t]) * running_sample(ramp, t, samples[t]) * sums[t];
    }
    shares.loss = team_sum(product) / args->band->power;
    return shares;
}

/* `value` is from running_sample. What is masked or missing stays 0. */
TEAM_INLINE float running_cleaned(float value, running_shares_of_sum shares, float sum, bool spiked)
{
    const float kept = spiked ? (shares.loss != 0 ? 0 : shares.fill * sum) : value - shares.loss * sum;
    return value != 0 ? kept : 0;
}

#endif
