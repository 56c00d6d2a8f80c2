#include "pipeline/verify.h"

#include "backend/cpu/exact_fft.h"
#include "backend/stages/unpack.h"
#include "base/alloc.h"
#include "base/random.h"
#include "pipeline/channeliser.h"

#define TOLERANCE 1e-3

enum { WINDOW = 128, LONGEST_RESPONSE = 256 };

static bool is_chosen(usw_verifier *verifier)
{
    const int64_t count = ++verifier->offered;
    return count == 2 || (usw_is_pow2(count) && (count & INT64_C(0x5555555555555555)));
}

static int64_t pick(usw_random *random, int64_t count)
{
    return (int64_t)(usw_random_bits(random) % (uint64_t)count);
}

static void tally(usw_verifier *verifier, double error, double want)
{
    verifier->samples++;
    verifier->error += error * error;
    verifier->norm += want * want;
}

/* The response of a spectrum that is flat to 0.45 cycles per sample and falls as cos^2 to 0.5. */
static double response(double x)
{
    const double tenth = 1 - 0.01 * x * x;
    const double window = fabs(tenth) < 1e-8 ? M_PI / 4 : cos(0.05 * M_PI * x) / tenth;
    return fabs(x) < 1e-8 ? 0.95 : window * sin(0.95 * M_PI * x) / (M_PI * x);
}

static usw_status fetch_channel(usw_device *device, usw_ring ring, int64_t chan, int64_t first, int64_t count,
                                float *samples)
{
    const int64_t end = usw_min(count, ring.available - first);
    for (int64_t i = 0; i < count; i++)
        samples[i] = 0;
    for (int64_t i = usw_max(0, -first), run; i < end; i += run) {
        const int64_t position = (first + i) % ring.length;
        run = usw_min(end - i, ring.length - position);
        USW_TRY(usw_device_copy(device, samples + i, ring.data + chan * ring.length + position,
                                (size_t)run * sizeof(float)));
    }
    return USW_OK;
}

/* The mean square that the channels would sum to in the segment that holds output sample `time`. */
static usw_status segment_power(usw_device *device, const usw_header *header, const usw_tier *tier,
                                usw_ring ring, double dm, int64_t time, double *power)
{
    double top, bottom;
    float samples[WINDOW + 2 * LONGEST_RESPONSE];
    const int64_t most = USW_COUNT(samples), first = time / tier->step * tier->step - tier->overlap;
    usw_band_edges(header, &top, &bottom);
    *power = 0;
    for (int64_t chan = 0; chan < header->nchans; chan++) {
        const int64_t lag =
            (int64_t)(usw_delay(dm, header->freqs[chan], top) / header->tsamp) / tier->downsample;
        for (int64_t done = 0; done < tier->nbin; done += most) {
            const int64_t count = usw_min(most, tier->nbin - done);
            USW_TRY(fetch_channel(device, ring, chan, first + lag + done, count, samples));
            for (int64_t i = 0; i < count; i++)
                *power += (double)samples[i] * samples[i] / (double)tier->nbin;
        }
    }
    return USW_OK;
}

/* The reference convolves in time, and so shares neither transforms nor phases with the run. */
usw_status usw_verify_series(usw_verifier *verifier, usw_device *device, const usw_sweep_plan *plan,
                             const usw_tier *tier, usw_ring ring, size_t trial, const usw_planes *series)
{
    if (!is_chosen(verifier))
        return USW_OK;
    usw_random random = {(uint64_t)verifier->offered};
    const usw_header *header = plan->job.header;
    const int64_t row = pick(&random, series->rows), count = usw_min(WINDOW, series->count);
    const int64_t reach = usw_min((series->count - count) / 2 + tier->overlap, LONGEST_RESPONSE);
    const int64_t inset = usw_max(reach - tier->overlap, 0);
    const int64_t offset = inset + pick(&random, series->count - count - 2 * inset + 1);
    const double dm = plan->job.dms->trials[trial + (size_t)row].dm,
                 tsamp = header->tsamp * (double)tier->downsample;
    double top, bottom, want[WINDOW] = {0};
    float samples[WINDOW + 2 * LONGEST_RESPONSE];
    usw_band_edges(header, &top, &bottom);
    for (int64_t chan = 0; chan < header->nchans; chan++) {
        const double lag = top == bottom ? 0 : usw_delay(dm, header->freqs[chan], top) / tsamp,
                     whole = floor(lag);
        USW_TRY(fetch_channel(device, ring, chan, series->first + offset + (int64_t)whole - reach,
                              count + 2 * reach, samples));
        for (int64_t tap = 1; tap <= 2 * reach; tap++) {
            const double weight = response(lag - whole - (double)(tap - reach));
            for (int64_t i = 0; i < count; i++)
                want[i] += weight * samples[i + tap];
        }
    }
    USW_TRY(usw_device_copy(device, samples, series->data + row * series->pitch + offset,
                            (size_t)count * sizeof(float)));
    const usw_verifier before = *verifier;
    for (int64_t i = 0; i < count; i++)
        tally(verifier, samples[i] - want[i], want[i]);
    if (verifier->error - before.error <= TOLERANCE * TOLERANCE * (verifier->norm - before.norm))
        return USW_OK;
    /* Rounding spreads over a whole segment, so in a gap it is measured against the segment's data. */
    double power;
    USW_TRY(segment_power(device, header, tier, ring, plan->job.dms->trials[trial].dm, series->first + offset,
                          &power));
    verifier->norm = fmax(verifier->norm, before.norm + power * (double)count);
    return USW_OK;
}

typedef struct {
    int64_t start; /* of the segment, in the block */
    int64_t sub, piece;
    double dm, centre;
} channel_pick;

/* Adds one polarisation's power, summed over each output sample. `work` holds nbin values. */
static usw_status add_exact_power(const usw_chirp_plan *plan, const usw_fed *fed, channel_pick at, int pol,
                                  double complex *work, double *power)
{
    const int64_t length = plan->nbin / plan->pieces;
    for (int64_t i = 0; i < plan->nbin; i++) {
        const usw_complex value = usw_block_voltage(fed->layout, fed->host, at.start + i, at.sub, pol);
        work[i] = isfinite(value.re) && isfinite(value.im)
                      ? (i % 2 ? -1 : 1) * (value.re + I * (double)value.im)
                      : 0;
    }
    USW_TRY(usw_exact_fft(work, plan->nbin, -1));
    double complex *bins = work + at.piece * length;
    for (int64_t i = 0; i < length; i++) {
        const double x = (double)i / (double)length - 0.5, f = -plan->foff * x;
        const double turns = 1e6 * USW_DISPERSION * at.dm * f * f / (at.centre * at.centre * (at.centre + f));
        bins[i] *= cexp(-2 * M_PI * I * fmod(turns, 1)) / sqrt(1 + pow(x / 0.47, 80)) / (double)plan->nbin;
    }
    USW_TRY(usw_exact_fft(bins, length, 1));
    bins += plan->overlap / plan->pieces;
    for (int64_t i = 0; i < plan->per_segment * plan->job.ndec; i++)
        power[i / plan->job.ndec] += creal(bins[i] * conj(bins[i])) / (double)plan->job.ndec;
    return USW_OK;
}

/* A byte stands for the interval above it, so only what lies outside that interval is error. */
static void compare_power(usw_verifier *verifier, int bits, usw_scale scale, const void *got,
                          const double *power, int64_t count)
{
    for (int64_t i = 0; i < count && scale.scale > 0; i++) {
        const double want = power[i] * scale.scale + scale.offset;
        const double error = bits == 8
                                 ? fabs(((const uint8_t *)got)[i] + 0.5 - fmin(fmax(want, 0), 256)) - 0.5
                                 : fabs(((const float *)got)[i] - want);
        tally(verifier, error < 0 ? 0 : error / scale.scale, power[i]);
    }
}

usw_status usw_verify_power(usw_verifier *verifier, usw_device *device, const usw_chirp_plan *plan,
                            const usw_fed *fed, int64_t first_segment, int64_t segments, size_t trial,
                            int64_t ntrials, const usw_power_target *target)
{
    if (!fed->host || !is_chosen(verifier))
        return USW_OK;
    usw_random random = {(uint64_t)verifier->offered};
    const int64_t which = pick(&random, ntrials), segment = pick(&random, segments);
    channel_pick at = {.start = (first_segment + segment) * usw_channeliser_stride(plan, &fed->request),
                       .sub = pick(&random, plan->job.header->nchans),
                       .dm = plan->job.dms->trials[trial + (size_t)which].dm};
    int64_t row;
    do {
        at.piece = pick(&random, plan->pieces);
        row = usw_chirp_row(plan, fed->layout->conjugate, at.sub, at.piece, &at.centre);
    } while (row < 0);

    double complex *work; /* then the power, and then what the run made of it */
    USW_TRY(USW_NEW(work, plan->nbin + plan->per_segment));
    double *power = (double *)(work + plan->nbin), *got = power + plan->per_segment;
    const size_t size = (size_t)target->bits / 8;
    const int64_t first = which * target->trial_pitch + row * target->row_pitch + segment * plan->per_segment;
    usw_scale scale = {1, 0};
    usw_status status = usw_device_copy(device, got, (char *)target->data + (size_t)first * size,
                                        (size_t)plan->per_segment * size);
    if (status == USW_OK && target->scales)
        status =
            usw_device_copy(device, &scale, target->scales + which * target->scale_pitch + row, sizeof scale);
    for (int pol = 0; pol < 2 && status == USW_OK; pol++)
        status = add_exact_power(plan, fed, at, pol, work, power);
    if (status == USW_OK)
        compare_power(verifier, target->bits, scale, got, power, plan->per_segment);
    free(work);
    return status;
}

usw_status usw_verifier_verdict(const usw_verifier *verifier, usw_run_report *report)
{
    const double error = verifier->error == 0 ? 0 : sqrt(verifier->error / verifier->norm);
    report->verified_samples += verifier->samples;
    report->verified_error = fmax(report->verified_error, error);
    if (error <= TOLERANCE)
        return USW_OK;
    return usw_fail(USW_ERROR_ACCURACY,
                    "--verify found a relative rms error of %.2g, and at most %g is allowed", error,
                    TOLERANCE);
}
