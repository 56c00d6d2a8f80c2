/* Measuring a pulse in its cut-out: by turns its DM, time and width, and its extent in frequency. */
#include <string.h>

#include "pulses/cutout.h"

/* What leaving out a part of the band must add to the square of the S/N. Noise alone seldom adds as much. */
#define NARROWING 12.0

/* A detection that keeps less of its S/N against the red noise near it had too quiet a past. */
#define DROWNED 0.65

/* A pulse with this S/N away from a sliver of the band is not confined to it. No subband adds over CLIP. */
#define ELSEWHERE 6.0
#define CLIP 3.5

enum { SLIVERS = 16 }; /* in the band, at least */
enum { COLUMNS = USW_CUTOUT_COLUMNS, DM_STEPS = 12 /* on each side */ };

/* A boxcar over columns [first, first + width) of an extent. */
typedef struct {
    double dm, score;
    int first, width;
} boxcar;

typedef struct {
    const usw_cutout *cutout;
    usw_cutout_extent extent;
    double level;
    int widest;
} fit;

/* Tries the boxcars within [first, end) at one DM, against white noise. */
static void try_boxcars(const fit *self, double dm, int first, int end, boxcar *best)
{
    float sums[COLUMNS];
    memset(sums, 0, (size_t)(end - first + 1) * sizeof *sums);
    usw_cutout_dedisperse(self->cutout, &self->extent, dm, first, end - first + 1, sums);
    for (int width = 1; width <= self->widest && width <= end - first; width += 1 + width / 8) {
        float peak = -INFINITY;
#pragma omp simd reduction(max : peak)
        for (int i = 0; i <= end - first - width; i++)
            peak = sums[i + width] - sums[i] > peak ? sums[i + width] - sums[i] : peak;
        const double score = (peak - self->level * width) / sqrt(width);
        for (int i = 0; score > best->score && i <= end - first - width; i++)
            if (sums[i + width] - sums[i] == peak)
                *best = (boxcar){dm, score, first + i, width};
    }
}

/* Tries DMs `step` apart about `from`, nearest first so that a tie keeps the nearest. */
static boxcar try_dms(const fit *self, boxcar from, double step)
{
    boxcar best = from;
    for (int i = 0; i <= (step > 0 ? 2 * DM_STEPS : 0); i++) {
        const int away = i % 2 ? (i + 1) / 2 : -i / 2;
        const double dm = fmax(from.dm + away * step, 0), moved = (from.dm - dm) * self->extent.sweep;
        const int first = from.first - from.width / 2 - 1 + (int)floor(fmin(moved, 0));
        const int end = from.first + from.width + from.width / 2 + 1 + (int)ceil(fmax(moved, 0));
        const int low = (int)usw_max(first, self->extent.first),
                  high = (int)usw_min(end, self->extent.end - 1);
        if (low < high)
            try_boxcars(self, dm, low, high, &best);
    }
    return best;
}

/* Noise is reddest at DM 0, so interference can stand out more at a DM that smears it. Against white noise,
 * it is still strongest undispersed. */
static boxcar try_undispersed(fit self, boxcar best)
{
    const double sweep = best.dm * self.extent.sweep;
    if (!(sweep > 0) || sweep > USW_SHARP_SWEEP * best.width)
        return best;
    const int first = (int)usw_max(best.first - 2 * best.width, self.extent.first);
    const int end = (int)usw_min(best.first + 3 * best.width + (int)sweep, self.extent.end - 1);
    self.widest = 3 * best.width;
    if (first >= end)
        return best;
    boxcar rival = best; /* the wider boxcars must not be what wins */
    try_boxcars(&self, best.dm, first, end, &rival);
    try_boxcars(&self, 0, first, end, &rival);
    return rival.dm == 0 ? rival : best;
}

static boxcar boxcar_of(const usw_cutout *cutout, const usw_cutout_extent *extent, const usw_pulse_hit *pulse)
{
    const int width = (int)usw_clamp(llrint(pulse->width_s / cutout->column_s), 1, 2L * USW_CUTOUT_WIDEST);
    const double first = usw_cutout_column(cutout, extent, pulse) - (width - 1) / 2.0;
    return (boxcar){pulse->dm, 0, (int)lrint(fmin(fmax(first, -COLUMNS), COLUMNS)), width};
}

/* Returns the pulse as this extent shows it best; its S/N is 0 if it is not seen. `redness` is its noise over
 * white noise. */
static usw_pulse_hit fit_boxcar(const usw_cutout *cutout, const usw_cutout_extent *extent,
                                const usw_pulse_hit *pulse, double *redness)
{
    boxcar best = boxcar_of(cutout, extent, pulse);
    const int width = best.width;
    const fit self = {cutout, *extent, usw_cutout_noise_at(cutout, extent, pulse->dm, width).level,
                      3 * width / 2 + 1};
    /* In columns of sweep: out to two widths, then closer in until a step is small against the pulse. A sweep
     * that is short against the pulse leaves its DM as it was found. */
    for (int zoom = 1;; zoom *= 6) {
        const double step = 2.0 * width / DM_STEPS / zoom;
        best =
            try_dms(&self, best, extent->sweep * (pulse->dm + 1000) > 2 * width ? step / extent->sweep : 0);
        if (step < fmax(0.5, best.width / 16.0))
            break;
    }
    best = try_undispersed(self, best);
    const usw_cutout_noise noise = usw_cutout_noise_at(cutout, extent, best.dm, best.width);
    *redness = noise.sigma / noise.white;
    const double snr =
        (best.score * sqrt(best.width) + (self.level - noise.level) * best.width) / noise.sigma;
    const double centre = best.first + (best.width - 1) / 2.0 - (best.dm - cutout->dm) * extent->pivot;
    const usw_cutout_subband *one = &cutout->subbands[extent->low],
                             *other = &cutout->subbands[extent->high - 1];
    return (usw_pulse_hit){best.dm,
                           cutout->start_s + centre * cutout->column_s,
                           best.width * cutout->column_s,
                           best.score > 0 && isfinite(snr) ? snr : 0,
                           fmin(one->low_mhz, other->low_mhz),
                           fmax(one->high_mhz, other->high_mhz)};
}

/* The S/N of an extent, leaving out subbands [low, high) and as many again on each side. The sums are running
 * ones. */
static double snr_elsewhere(const double *signal, const double *variance, const usw_cutout_extent *extent,
                            int low, int high)
{
    double sum = 0, noise = 0;
    for (int s = extent->low; s < extent->high; s++)
        if (s < 2 * low - high || s >= 2 * high - low) {
            sum += fmin(signal[s + 1] - signal[s], CLIP * sqrt(variance[s + 1] - variance[s]));
            noise += variance[s + 1] - variance[s];
        }
    return noise > 0 ? sum / sqrt(noise) : 0;
}

/* The run of subbands, of those that were `seen`, whose sum has the most S/N. A burst that crosses brighter
 * interference in a sliver of the band keeps the extent that it has `now`. */
static usw_cutout_extent fit_extent(const usw_cutout *cutout, const usw_cutout_extent *seen,
                                    const usw_cutout_extent *now, const usw_pulse_hit *pulse)
{
    const boxcar box = boxcar_of(cutout, seen, pulse);
    double signal[USW_CUTOUT_SUBBANDS + 1] = {0}, variance[USW_CUTOUT_SUBBANDS + 1] = {0};
    for (int s = seen->low; s < seen->high; s++) {
        const usw_cutout_extent one = {.low = s, .high = s + 1, .pivot = seen->pivot};
        float before = 0, after = 0;
        usw_cutout_dedisperse(cutout, &one, pulse->dm, box.first, 1, &before);
        usw_cutout_dedisperse(cutout, &one, pulse->dm, box.first + box.width, 1, &after);
        signal[s + 1] = signal[s] + after - before;
        variance[s + 1] = variance[s] + (double)cutout->subbands[s].variance * box.width;
    }
    int low = seen->low, high = seen->high;
    double best = signal[high] * fabs(signal[high]) / variance[high] + NARROWING;
    for (int from = seen->low; from < seen->high; from++)
        for (int to = from + 1; to <= seen->high && variance[from + 1] > variance[from]; to++) {
            const double sum = signal[to] - signal[from],
                         power = sum * fabs(sum) / (variance[to] - variance[from]);
            if (power > best) {
                best = power;
                low = from;
                high = to;
            }
        }
    const bool sliver = high - low <= usw_max(cutout->nsubbands / SLIVERS, 1);
    if (sliver && snr_elsewhere(signal, variance, now, low, high) > ELSEWHERE)
        return *now;
    return usw_cutout_extent_of(cutout, low, high);
}

/* The subbands that were observed all through the pulse, and whose middles lie between two frequencies. */
static usw_cutout_extent observed(const usw_cutout *cutout, const boxcar *box, double low_mhz,
                                  double high_mhz)
{
    int low = cutout->nsubbands, high = 0;
    for (int s = 0; s < cutout->nsubbands; s++) {
        const usw_cutout_subband *at = &cutout->subbands[s];
        const double middle = (at->low_mhz + at->high_mhz) / 2;
        if (at->first <= box->first && at->end > box->first + box->width && middle >= low_mhz &&
            middle <= high_mhz) {
            low = s < low ? s : low;
            high = s + 1;
        }
    }
    return usw_cutout_extent_of(cutout, low < high ? low : 0, high);
}

void usw_cutout_measure(usw_cutout *cutout, usw_pulse_hit *pulse)
{
    usw_cutout_integrate(cutout);
    cutout->extent = usw_cutout_extent_of(cutout, 0, cutout->nsubbands);
    const boxcar box = boxcar_of(cutout, &cutout->extent, pulse);
    const usw_cutout_extent seen = observed(cutout, &box, -INFINITY, INFINITY);
    usw_cutout_extent extent = observed(cutout, &box, pulse->low_mhz, pulse->high_mhz);
    if (extent.high == 0)
        return;
    cutout->extent = extent;
    const int edges[] = {seen.low, extent.low, extent.high, seen.high};
    for (int i = 0; i < 3; i++) {
        const usw_cutout_extent part = usw_cutout_extent_of(cutout, edges[i], edges[i + 1]);
        usw_cutout_detrend(cutout, &part, box.width);
    }
    const double least = USW_SAME_PULSE * pulse->snr;
    double redness;
    usw_pulse_hit fitted = fit_boxcar(cutout, &extent, pulse, &redness);
    for (int turn = 0; turn < 3 && fitted.snr > 0; turn++) {
        const bool drowned = turn == 0 && fitted.snr < DROWNED * least && fitted.snr * redness > least;
        if (fitted.snr > least || fitted.dm < pulse->dm / 2 || drowned) {
            *pulse = fitted;
            cutout->extent = extent;
        }
        const usw_cutout_extent next = fit_extent(cutout, &seen, &extent, &fitted);
        if (turn == 2 || (next.low == extent.low && next.high == extent.high))
            break;
        extent = next;
        fitted = fit_boxcar(cutout, &extent, &fitted, &redness);
    }
}
