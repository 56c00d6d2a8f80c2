/* The sky of the survey beams, and checking a search of one. */
#include <math.h>
#include <stdio.h>

#include "bench.h"

#define DISPERSION (1 / 2.41e-4)
#define USUAL_SNR 50.0 /* of --snr, at which the sources have the strengths below */
#define QUICK_SHARE_OF_DMS 0.05

/* A DM is this far through the range that is searched, or through the part of it below `dm_reach`. */
static const struct {
    double period_s, duty, snr, dm_place, dm_reach, acceleration_share;
} PULSARS[BENCH_PULSARS] = {{0.00231, 0.15, 16, 0.58, 60, 0},
                            {0.00507, 0.1, 16, 0.43, 100, 0.7},
                            {0.0473, 0.05, 14, 0.29, 300, 0},
                            {0.613, 0.02, 60, 0.61, 400, 0},
                            {6.17, 0.004, 16, 0.78, 400, 0}};

static const struct {
    double time_share, width_s, dm_place, band_share;
} BURSTS[BENCH_BURSTS] = {{0.21, 0.001, 0.31, 1}, {0.43, 0.02, 0.72, 1}, {0.64, 0.003, 0.47, 0.2}};

bench_sky bench_sky_of(const bench_setup *setup, const bench_input *input)
{
    const bench_beam *beam = input->beam;
    bench_sky sky = {.seconds = (double)bench_samples(setup, input) * beam->tsamp,
                     .dm_low = beam->dm_low,
                     .npulsars = beam->acceleration > 0 ? BENCH_PULSARS : 0};
    /* In a shortened beam the DMs shrink until their sweep is a fifth of it, and the bursts with them. */
    const double sweep = DISPERSION * beam->dm_high * (pow(beam->top - beam->band, -2) - pow(beam->top, -2));
    const double shrunk =
        beam->dm_low > 0 ? 1 : fmin(setup->quick ? QUICK_SHARE_OF_DMS : 1, sky.seconds / 5 / sweep);
    const double gain = setup->snr / USUAL_SNR;
    sky.dm_high = beam->dm_high * shrunk;
    for (int i = 0; i < sky.npulsars; i++) {
        const double span = fmin(sky.dm_high - sky.dm_low, PULSARS[i].dm_reach);
        const double period = fmin(PULSARS[i].period_s, sky.seconds / (25 + 7.3 * (BENCH_PULSARS - 1 - i)));
        sky.pulsars[i] =
            (usw_sim_pulsar){period, sky.dm_low + PULSARS[i].dm_place * span, PULSARS[i].duty,
                             PULSARS[i].snr * gain, PULSARS[i].acceleration_share * beam->acceleration};
    }
    for (int i = 0; i < BENCH_BURSTS; i++) {
        const double middle = beam->top - beam->band / 2, half = BURSTS[i].band_share * beam->band / 2;
        sky.bursts[i] = (usw_sim_source){.time_s = BURSTS[i].time_share * sky.seconds,
                                         .dm = sky.dm_low + BURSTS[i].dm_place * (sky.dm_high - sky.dm_low),
                                         .width_s = fmax(BURSTS[i].width_s * shrunk, BURSTS[0].width_s),
                                         .snr = 14 * gain,
                                         .low_mhz = middle - half,
                                         .high_mhz = middle + half};
    }
    /* A shortened beam has tones of the whole one's amplitude. At its S/N they would swamp a wide burst. */
    const double kept = sqrt(fmin(sky.seconds / beam->tsamp / (double)input->nsamples, 1));
    /* Multiples of irrational numbers spread the tones over 0.1 to 1000 Hz, S/N 20 to 200, and the band. */
    for (int i = 0; i < BENCH_TONES; i++) {
        const double width = 0.05 + 0.6 * fmod((i + 1) * sqrt(3), 1),
                     from = (1 - width) * fmod((i + 1) * M_PI, 1);
        sky.tones[i] = (usw_sim_source){.period_s = pow(10, 1 - 4 * fmod((i + 1) * (sqrt(5) - 1) / 2, 1)),
                                        .snr = kept * (20 + 180 * fmod((i + 1) * M_SQRT2, 1)),
                                        .low_mhz = beam->top - (from + width) * beam->band,
                                        .high_mhz = beam->top - from * beam->band};
    }
    return sky;
}

static bool stands(usw_flag_kind flag, double false_alarms)
{
    return flag == USW_FLAG_NONE && false_alarms < 1;
}

static bool has_pulsar(const usw_results *results, const usw_sim_pulsar *pulsar, double seconds)
{
    for (const usw_candidate *row = results->candidates; row < results->candidates + results->ncandidates;
         row++)
        if (stands(row->flag_kind, row->false_alarms) &&
            fabs(1 / row->period_s - 1 / pulsar->period_s) * seconds < 1 &&
            fabs(row->dm - pulsar->dm) < 20 + 0.1 * pulsar->dm)
            return true;
    return false;
}

static bool has_burst(const usw_results *results, const usw_sim_source *burst)
{
    for (const usw_pulse *row = results->pulses; row < results->pulses + results->npulses; row++)
        if (stands(row->flag_kind, row->false_alarms) && fabs(row->time_s - burst->time_s) < 0.1 &&
            fabs(row->dm - burst->dm) < 20 + 0.1 * burst->dm)
            return true;
    return false;
}

int bench_check_beam(const bench_setup *setup, const bench_case *job, const usw_search_options *options,
                     const usw_results *results, bench_result *result)
{
    const bench_sky sky = bench_sky_of(setup, job->input);
    int status = CLI_OK;
    for (size_t i = 0; i < results->ncandidates; i++)
        result->other_rows += stands(results->candidates[i].flag_kind, results->candidates[i].false_alarms);
    for (const usw_sim_pulsar *pulsar = sky.pulsars; pulsar < sky.pulsars + sky.npulsars; pulsar++) {
        const bool found = has_pulsar(results, pulsar, sky.seconds);
        result->sources += found;
        result->other_rows -= found;
        if (!found && options->periodic && pulsar->dm <= options->dm_high &&
            pulsar->acceleration_m_s2 <= options->max_acceleration)
            status = cli_usage_error("%s: wrong answer: the pulsar of %g s at DM %g was not found", job->name,
                                     pulsar->period_s, pulsar->dm);
    }
    for (const usw_sim_source *burst = sky.bursts; burst < sky.bursts + BENCH_BURSTS; burst++) {
        const bool found = has_burst(results, burst);
        result->sources += found;
        if (!found && options->single_pulses && burst->dm <= options->dm_high)
            status = cli_usage_error("%s: wrong answer: the burst at %g s and DM %g was not found", job->name,
                                     burst->time_s, burst->dm);
    }
    return status;
}
