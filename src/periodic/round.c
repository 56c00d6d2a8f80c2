#include "periodic/round.h"

#include "dedisperse/kernels/dedisperse.h"

/* Above a notch, so many bins may feel its sidelobes, or the noise level that they have a part in. */
enum { FELT_BINS = USW_SPECTRUM_WINDOW + USW_LONG_SEGMENT };

static void *buffer(const usw_round *round, usw_buffer_id id)
{
    return usw_workspace_buffer(round->workspace, id);
}

static usw_status zero(const usw_round *round, void *memory, int64_t count, size_t size)
{
    usw_device *device = round->workspace->device;
    return device->ops->device->zero(device, memory, (size_t)count * size);
}

/* The segments take the place of the series, which the transform has used up. */
static usw_status split(usw_device *device, const usw_spectrum_job *job)
{
    const double points = (double)(job->rows * usw_changed_segments(job) * job->segment);
    USW_TRY(usw_device_stage(device, "whiten", 16 * points, usw_fft_flops(points, job->segment)));
    return device->ops->spectrum->split(device, job);
}

/* The bands whose peaks have to be found again. */
static int64_t changed_bands(const usw_round *round)
{
    const usw_periodic *plan = round->plan;
    return usw_min(usw_band_of(fmin(round->changed + FELT_BINS, (double)plan->spectra.top)) + 1,
                   plan->nbands);
}

static usw_status move_saved_bins(const usw_round *round, const usw_spectrum_job *job, bool back)
{
    usw_device *device = round->workspace->device;
    const int64_t floats = 2 * round->plan->saved_bins;
    const usw_planes live = {(float *)job->spectra, job->rows, job->length + 2, 0, floats},
                     saved = {buffer(round, round->plan->saved), job->rows, floats, 0, floats};
    const usw_planes *to = back ? &live : &saved;
    return device->ops->dedisperse->append(
        device, &(usw_append_args){back ? saved : live, {to->data, to->pitch, 0}, 1});
}

/* Leaves the spectra with this round's notches, as far as the job's unchanged bins. */
static usw_status make_spectra(usw_round *round, usw_spectrum_job *job)
{
    const usw_periodic *plan = round->plan;
    usw_device *device = round->workspace->device;
    usw_spectrum_job notched = *job;
    const bool reused = round->intact && round->changed + 2 * FELT_BINS < (double)plan->saved_bins;
    if (reused) {
        job->unchanged = job->top - (int64_t)round->changed - FELT_BINS;
        notched.top = plan->saved_bins;
    } else {
        USW_TRY(usw_spectra_transform(&plan->spectra, round->workspace, job));
    }
    USW_TRY(usw_device_stage(device, "whiten", 16 * (double)(job->rows * plan->saved_bins), 0));
    USW_TRY(move_saved_bins(round, job, reused));
    round->intact = true;
    return device->ops->spectrum->notch(device, &notched);
}

static usw_status make_segments(usw_round *round, bool measuring, usw_spectrum_job *job)
{
    const usw_periodic *plan = round->plan;
    usw_device *device = round->workspace->device;
    *job = usw_spectra_job(&plan->spectra, round->workspace, round->batch->series.data,
                           round->batch->series.pitch);
    job->shortened = round->batch->shortened;
    job->notches = buffer(round, plan->notches);
    job->fits = buffer(round, plan->fits);
    job->segments = job->series;
    job->segment = plan->segment, job->nsegments = plan->nsegments, job->margin = plan->margin;
    for (int64_t row = 0; row < round->nrows; row++)
        job->most_notches = usw_max(job->most_notches, round->rows[row].nnotches);
    if (round->nnotches > 0)
        USW_TRY(usw_device_copy(device, buffer(round, plan->notches), round->notches,
                                (size_t)round->nnotches * sizeof *round->notches));
    USW_TRY(usw_spectra_load(round->workspace, round->rows, round->nrows, job));
    USW_TRY(make_spectra(round, job));
    if (measuring) {
        USW_TRY(usw_device_stage(device, "whiten", 8 * (double)(job->rows * (job->top - job->unchanged)), 0));
        USW_TRY(device->ops->spectrum->measure(device, job));
    }
    const int64_t bands = measuring ? changed_bands(round) : plan->nbands;
    USW_TRY(zero(round, buffer(round, plan->bands), bands * plan->spectra.batch, sizeof(uint64_t)));
    return split(device, job);
}

static usw_score_job score_job(const usw_round *round, const usw_spectrum_job *spectrum,
                               const usw_motion_trial *trial)
{
    const usw_periodic *plan = round->plan;
    usw_score_job job = {.seeds = usw_periodic_seeds(plan, trial),
                         .harmonics = plan->like.harmonics,
                         .floor = round->floor,
                         .scored = buffer(round, plan->scored),
                         .nbands = plan->nbands,
                         .batch = plan->spectra.batch,
                         .bands = buffer(round, plan->bands),
                         .kept = buffer(round, plan->kept),
                         .listed = buffer(round, plan->listed),
                         .nlisted = buffer(round, plan->count)};
    job.seeds.spectrum = *spectrum;
    job.seeds.plane = buffer(round, plan->plane);
    job.seeds.fine = buffer(round, plan->fine);
    job.seeds.cells = buffer(round, plan->seeds);
    if (trial) {
        job.terms = trial->terms, job.least = trial->least, job.most = trial->most;
        memcpy(job.spans, plan->bank.spans[trial->family], sizeof job.spans);
    }
    job.least.frequency_hz = plan->like.slowest_hz;
    job.most.frequency_hz = plan->like.fastest_hz;
    return job;
}

static usw_status clear_seeds(const usw_round *round, const usw_seeds_job *job)
{
    return zero(round, job->cells, job->spectrum.rows * job->kinds * job->ncells, sizeof *job->cells);
}

static usw_status score(usw_device *device, const usw_score_job *job)
{
    USW_TRY(usw_device_stage(device, "score peaks", 0, 0));
    return device->ops->score->score(device, job);
}

/* Seeds are wanted only in the bands that have changed, and in the next, from which they may climb down. */
static void limit_seeds(const usw_round *round, usw_seeds_job *job)
{
    const int64_t bins = (int64_t)usw_band_start(changed_bands(round) + 1) + 1;
    for (int stage = 0; stage < job->stages; stage++)
        job->high[stage] = usw_min(job->high[stage], bins * usw_seeds_per_bin(job) << stage);
    for (int scan = 0; scan < USW_SCANS; scan++)
        job->scan_high[scan] = usw_min(job->scan_high[scan], bins * USW_FIRST_SCAN << scan);
}

/* The plane is drawn and summed in pieces that stay near the cache. */
static usw_status search_trial(const usw_round *round, const usw_spectrum_job *spectrum,
                               const usw_motion_trial *trial)
{
    usw_device *device = round->workspace->device;
    usw_score_job job = score_job(round, spectrum, trial);
    usw_seeds_job *seeds = &job.seeds;
    const int64_t all = usw_ceil_div(spectrum->rows * seeds->columns, USW_PLANE_LANES);
    const int64_t piece = usw_min(round->plan->plane_words / (seeds->size + USW_SUM_RUN), 65535);
    limit_seeds(round, seeds);
    USW_TRY(clear_seeds(round, seeds));
    for (; seeds->first_group < all; seeds->first_group += piece) {
        seeds->groups = usw_min(piece, all - seeds->first_group);
        const double words = (double)(seeds->groups * usw_plane_end(seeds));
        USW_TRY(usw_device_stage(device, trial ? "drifting powers" : "steady powers",
                                 (trial ? 12 : 36) * words,
                                 usw_fft_flops(USW_PLANE_LANES * words, spectrum->segment)));
        USW_TRY(device->ops->seeds->draw(device, seeds));
        USW_TRY(usw_device_stage(device, "sum harmonics", 4 * words,
                                 (USW_PLANE_LANES << (seeds->stages - 1)) * words));
        USW_TRY(device->ops->seeds->sum(device, seeds));
    }
    if (!trial) {
        USW_TRY(usw_device_stage(device, "scan narrow pulses", 0, 0));
        USW_TRY(device->ops->seeds->scan(device, seeds));
    }
    return score(device, &job);
}

/* Every further motion starts from the whitened series, so the noise is measured, and lines removed, only
 * once. */
static usw_status make_whitened(usw_round *round, usw_spectrum_job *job)
{
    const usw_periodic *plan = round->plan;
    usw_device *device = round->workspace->device;
    const double samples = (double)(job->rows * job->length);
    USW_TRY(usw_device_stage(device, "whiten", 8 * samples, samples));
    USW_TRY(device->ops->spectrum->whiten(device, job, 1 / (float)job->length));
    USW_TRY(usw_device_stage(device, "periodic FFT", 8 * samples, usw_fft_flops(samples / 2, job->length)));
    USW_TRY(usw_workspace_fft(round->workspace, plan->backward, job->spectra, buffer(round, plan->whitened),
                              job->rows));
    job->input = buffer(round, plan->whitened);
    job->pitch = job->length;
    job->whitened = true;
    round->intact = false;
    return USW_OK;
}

static usw_status search_motions(usw_round *round, usw_spectrum_job job)
{
    const usw_periodic *plan = round->plan;
    while (job.rows > 0 && round->rows[job.rows - 1].wanted != USW_ALL_SEEDS)
        job.rows--;
    for (usw_motion_trial trial = {0}; job.rows > 0 && usw_motion_next(&plan->bank, &trial);) {
        job.motion = trial.motion;
        if (trial.motion.acceleration_m_s2 != 0 || trial.motion.jerk_m_s3 != 0 ||
            trial.motion.orbit_period_s > 0) {
            if (!job.whitened)
                USW_TRY(make_whitened(round, &job));
            USW_TRY(usw_spectra_transform(&plan->spectra, round->workspace, &job));
            USW_TRY(split(round->workspace->device, &job));
        }
        USW_TRY(search_trial(round, &job, &trial));
        USW_TRY(round->pause(round->context));
    }
    return USW_OK;
}

static usw_status fetch_peaks(const usw_round *round, const usw_spectrum_job *spectrum, usw_peak *peaks,
                              size_t *count)
{
    usw_device *device = round->workspace->device;
    const usw_score_job job = score_job(round, spectrum, NULL);
    uint32_t listed;
    USW_TRY(zero(round, job.nlisted, 1, sizeof *job.nlisted));
    USW_TRY(device->ops->score->list(device, &job));
    USW_TRY(usw_device_stage(device, NULL, 0, 0));
    USW_TRY(usw_device_copy(device, &listed, job.nlisted, sizeof listed));
    *count = listed;
    return listed > 0 ? usw_device_copy(device, peaks, job.listed, listed * sizeof *peaks) : USW_OK;
}

usw_status usw_round_search(usw_round *round, usw_peak *peaks, size_t *count)
{
    usw_spectrum_job spectrum;
    USW_TRY(make_segments(round, true, &spectrum));
    USW_TRY(search_trial(round, &spectrum, NULL));
    USW_TRY(search_motions(round, spectrum));
    return fetch_peaks(round, &spectrum, peaks, count);
}

usw_status usw_round_measure(usw_round *round, const usw_hit *const *again, usw_peak *peaks, size_t *count)
{
    usw_device *device = round->workspace->device;
    usw_spectrum_job spectrum;
    USW_TRY(make_segments(round, false, &spectrum));
    usw_score_job job = score_job(round, &spectrum, NULL);
    uint64_t keys[USW_MOST_SPECTRA] = {0};
    job.seeds.kinds = job.seeds.ncells = 1;
    for (int64_t row = 0; row < round->nrows; row++)
        if (again[row]) {
            const int stage = (int)fmaxf(rintf(log2f(USW_SEED_DUTY / again[row]->duty)), 0);
            const double bins = again[row]->motion.frequency_hz * usw_spectra_padded_s(&round->plan->spectra);
            keys[row] = usw_seed_key(1, stage, 0, llround(ldexp(2 * bins, stage)));
        }
    USW_TRY(usw_device_copy(device, job.seeds.cells, keys, (size_t)round->nrows * sizeof *keys));
    USW_TRY(score(device, &job));
    round->changed = INFINITY;
    return fetch_peaks(round, &spectrum, peaks, count);
}
