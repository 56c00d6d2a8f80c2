/* Every boxcar passes a level z with the Gaussian tail's probability, but neighbours in time, width and DM
 * pass it together and make one row. So each boxcar counts with the chance that it is the best of its
 * neighbours, taken as a product over those three directions. */
#include "pulses/false_alarms.h"

#include "astro/dispersion.h"
#include "pulses/layout.h"

/* Noise decorrelates as if every channel moved by this share of the change in the sweep. It lies between the
 * channels' spread about the middle of the band and about its top, and is fitted to simulated noise. */
#define SWEEP_SHARE 0.4

/* The product counts slightly too many, by about the same share at every DM step. Also fitted. */
#define OVERCOUNT 1.25

/* A sub-band's peak is sometimes also that of a band which overlaps it. Also fitted. */
#define SUBBAND_SHARE 0.8

static double tail(double z)
{
    return erfc(z / M_SQRT2) / 2;
}

/* The chance of being the best along a line on which the correlation falls by `loss` at each step, as in a
 * random walk. This is b nu(sqrt(2 b)) for b = z^2 loss, with Siegmund's approximation of nu. */
static double best_of_walk(double z, double loss)
{
    const double half = z * sqrt(loss / 2), below = 1 - tail(half);
    return half <= 0 ? 0 : 2 * half * (below - 0.5) / (half * below + exp(-half * half / 2) / sqrt(2 * M_PI));
}

/* The same for a boxcar of `width` samples, when the channels move by `shift` samples at each step. Series
 * are smooth within a sample, so small steps are counted by Rice's formula for crossings. */
static double best_of_dms(double z, double width, double shift)
{
    return fmin(best_of_walk(z, shift / width), erf(z * shift / (2 * sqrt(width))));
}

/* Independent trials for each sample of a DM's finest level, beyond those of the DM whose sweep differs by
 * `step` samples. Where DMs are closer than `closest`, and at the coarser levels, only some are searched. */
static double trials_per_sample(double z, int64_t widest, double step, double closest)
{
    double sum = 0, narrower = 0;
    for (int level = 0; level < USW_PULSE_LEVELS; level++) {
        const double sample = ldexp(1, level),
                     spacing = fmax(step, level ? USW_COARSE_STEP * sample : closest);
        for (int i = level ? USW_BOXCAR_WIDE : 0; i < USW_BOXCAR_WIDTHS; i++) {
            const double width = sample * usw_boxcar_width(i);
            if (narrower >= (double)widest)
                return sum;
            sum += best_of_walk(z, sample / width) / sample * best_of_walk(z, 1 - sqrt(narrower / width)) *
                   (isinf(step) ? 1 : step / spacing * best_of_dms(z, width, SWEEP_SHARE * spacing));
            narrower = width;
        }
    }
    return sum;
}

/* Trials that are alike are counted together. `sweeps` are the bands' own, of which the first is the whole.
 */
static void add_bands(const usw_pulse_trial *trials, size_t count, const double *sweeps, int nbands,
                      double *sums)
{
    for (size_t first = 0, end; first < count && (first == 0 || sweeps[0] > 0); first = end) {
        const usw_pulse_trial *trial = &trials[first];
        const double apart = first ? trial->dm - trial[-1].dm : INFINITY;
        double samples = (double)trial->nsamples;
        for (end = first + 1; first && end < count && trials[end].tsamp == trial->tsamp &&
                              fabs(trials[end].dm - trials[end - 1].dm - apart) < 0.02 * apart;
             end++)
            samples += (double)trials[end].nsamples;
        for (int i = 0; i < nbands && apart > 0; i++)
            for (int node = 0; node < USW_PULSE_NOISE_NODES; node++)
                sums[node] += samples * (i ? SUBBAND_SHARE : 1) / OVERCOUNT *
                              trials_per_sample(3 * exp2(node / 2.0), trial->widest,
                                                first ? sweeps[i] * apart / trial->tsamp : INFINITY,
                                                i ? USW_FINE_STEP : 0);
    }
}

/* A bright pulsar skews a time series too, so there the measure is held to what a radiometer can give:
 * 2 / sqrt(B t) for one polarisation, here with half the band masked. */
double usw_pulse_skewness(const usw_pulse_band *band, double measured)
{
    const double most = band->nchans < 2 && band->width > 0 ? 2 / sqrt(band->width * 1e6 / 2) : INFINITY;
    return fmin(fmax(measured, 0), most);
}

static double pooled_skewness(const usw_pulse_trial *trials, size_t count, const usw_pulse_band *band)
{
    double sum = 0, weights = 0;
    for (size_t i = 0; i < count; i++) {
        const double width = 2 * trials[i].tsamp, weight = (double)trials[i].nsamples / width;
        sum += weight * trials[i].skewness * sqrt(width);
        weights += weight;
    }
    return usw_pulse_skewness(band, weights > 0 ? sum / weights : 0);
}

usw_pulse_noise_rate usw_pulse_noise_rate_of(const usw_pulse_trial *trials, size_t count,
                                             const usw_pulse_band *band, int64_t nbands)
{
    usw_pulse_noise_rate rate = {.band = *band, .skewness = pooled_skewness(trials, count, band)};
    double sums[USW_PULSE_NOISE_NODES] = {0}, sweeps[USW_PULSE_BANDS];
    const double leaf = (band->top - band->bottom) / USW_PULSE_LEAVES;
    for (int i = 0; i < USW_PULSE_BANDS; i++) {
        const usw_pulse_span span = usw_pulse_span_of(USW_PULSE_LEAVES, i);
        const double top = band->top - span.first * leaf;
        sweeps[i] = usw_pulse_band_sweep(band) > 0 ? usw_delay(1, top - span.leaves * leaf, top) : 0;
    }
    add_bands(trials, count, sweeps, (int)usw_clamp(nbands, 1, USW_PULSE_BANDS), sums);
    for (int node = 0; node < USW_PULSE_NOISE_NODES; node++)
        rate.log_trials[node] = log(fmax(sums[node], 1));
    return rate;
}

static double rows_above(const usw_pulse_noise_rate *rate, double significance)
{
    const double at = fmin(2 * log2(fmax(significance, 3) / 3), USW_PULSE_NOISE_NODES - 1.001);
    const double *nodes = &rate->log_trials[(int)at];
    return exp(nodes[0] + (nodes[1] - nodes[0]) * (at - floor(at))) * tail(significance);
}

/* Detected power has a gamma distribution, whose cube root is close to Gaussian (Wilson and Hilferty). */
double usw_pulse_false_alarms(const usw_pulse_noise_rate *rate, const usw_pulse_hit *hit)
{
    const usw_pulse_band part = usw_pulse_band_part(&rate->band, hit->low_mhz, hit->high_mhz);
    const double share = part.width > 0 ? part.width / rate->band.width : 1;
    const double skewness = rate->skewness / sqrt(hit->width_s * share);
    return rows_above(rate, skewness < 1e-6
                                ? hit->snr
                                : 6 / skewness * (cbrt(1 + skewness * hit->snr / 2) - 1) + skewness / 6);
}

double usw_pulse_threshold(const usw_pulse_noise_rate *rate, double rows)
{
    double threshold = 4;
    while (rows_above(rate, threshold) > rows)
        threshold += 0.0625;
    return threshold;
}
