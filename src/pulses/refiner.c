#include "pulses/refiner.h"

#include "astro/dispersion.h"
#include "base/alloc.h"

enum {
    VALUES = USW_CUTOUT_SUBBANDS * USW_CUTOUT_COLUMNS,
    NARROW = 8 /* subbands: a pulse in no more is cut out again, to show its channels */
};

usw_status usw_pulse_refiner_open(usw_pulse_refiner *self, const usw_pulse_finder *finder)
{
    const usw_pulse_layout *layout = &finder->plan->layout;
    const int64_t nchans = layout->trials->header.nchans;
    self->capacity = (int)usw_clamp(finder->device->threads, 1, USW_REFINED_AT_ONCE);
    USW_TRY(USW_NEW(self->delays, nchans));
    USW_TRY(USW_NEW(self->values, (int64_t)self->capacity * VALUES));
    for (int64_t c = 0; c < nchans; c++)
        self->delays[c] = fmax(layout->sweep - usw_pulse_stretch_of(layout, c, c + 1).lead, 0);
    return usw_device_copy(finder->device, finder->shared.delays, self->delays,
                           (size_t)nchans * sizeof(double));
}

void usw_pulse_refiner_close(usw_pulse_refiner *self)
{
    free(self->delays);
    free(self->values);
    *self = (usw_pulse_refiner){0};
}

usw_cutout_args usw_pulse_window(const usw_pulse_refiner *self, const usw_pulse_finder *finder,
                                 const usw_pulse_hit *pulse, double before_s, int *level)
{
    const usw_pulse_layout *layout = &finder->plan->layout;
    const double tsamp = layout->trials->header.tsamp,
                 centre = (pulse->time_s - layout->trials->start_s) / tsamp;
    const usw_pulse_level *levels = finder->arrays.levels;
    int64_t begin;
    for (*level = (int)usw_min(*level, layout->nlevels - 1);; ++*level) {
        begin = usw_max((self->horizon >> *level) - finder->plan->held[*level], 0);
        if (begin == 0 || *level == layout->nlevels - 1 ||
            ldexp((double)begin, *level) <= centre - before_s / tsamp)
            break;
    }
    return (usw_cutout_args){.level = levels[*level],
                             .begin = begin,
                             .end = usw_min(self->horizon, finder->received) >> *level,
                             .delays = finder->shared.delays,
                             .dm = ldexp(pulse->dm, -*level),
                             .nchans = layout->trials->header.nchans,
                             .first = (int64_t)floor(ldexp(centre + 0.5, -*level)),
                             .factor = 1,
                             .values = finder->shared.cutout};
}

usw_status usw_pulse_cut(const usw_pulse_finder *finder, const usw_cutout_args *window, float *values)
{
    usw_device *device = finder->device;
    const usw_device_ops *ops = device->ops->device;
    USW_TRY(device->ops->pulses->cut(device, window));
    USW_TRY(ops->copy(device, USW_QUEUE_DOWNLOAD, values, window->values,
                      (size_t)(window->rows * window->columns) * sizeof *values));
    return ops->finish(device, USW_QUEUE_DOWNLOAD);
}

static void describe_subband(const usw_pulse_refiner *self, const usw_header *header,
                             const usw_cutout_args *window, int level, int row, usw_cutout_subband *subband)
{
    const int64_t first = usw_cutout_edge(window, row, 0), end = usw_cutout_edge(window, row, 1);
    *subband = (usw_cutout_subband){.channel = first, .nchans = end - first, .least = INFINITY};
    usw_pulse_edges(header, first, end, &subband->low_mhz, &subband->high_mhz);
    int64_t earliest = INT64_MAX, latest = 0;
    for (int64_t c = first; c < end; c++) {
        const int64_t lag = usw_cutout_lag(window, 0, self->delays[c]);
        subband->delay += self->delays[c] / (double)(subband->nchans << level);
        subband->removed += (double)lag / (double)subband->nchans;
        subband->least = fmin(subband->least, ldexp(self->delays[c], -level));
        subband->most = fmax(subband->most, ldexp(self->delays[c], -level));
        earliest = usw_min(earliest, lag);
        latest = usw_max(latest, lag);
    }
    subband->first = (int)usw_clamp(window->begin - window->first - earliest, 0, USW_CUTOUT_COLUMNS);
    subband->end = (int)usw_clamp(window->end - window->first - latest + 1, 0, USW_CUTOUT_COLUMNS);
}

/* Of channels [first, end), at full resolution unless the pulse is wide or long past. */
static usw_status cut_out(usw_pulse_refiner *self, int slot, const usw_refinement *job, int64_t first,
                          int64_t end)
{
    const usw_trials *trials = job->finder->plan->layout.trials;
    const usw_pulse_hit *pulse = &job->event->measured;
    const double tsamp = trials->header.tsamp;
    int level = 0;
    while (pulse->width_s > ldexp(tsamp, level) * USW_CUTOUT_WIDEST * 0.76)
        level++;
    usw_cutout_args window = usw_pulse_window(self, job->finder, pulse, 8 * pulse->width_s, &level);
    window.first -= USW_CUTOUT_COLUMNS / 2;
    window.channel = first;
    window.nchans = end - first;
    window.rows = usw_min(window.nchans, USW_CUTOUT_SUBBANDS);
    window.columns = USW_CUTOUT_COLUMNS;
    usw_cutout *cutout = &self->cutouts[slot];
    *cutout =
        (usw_cutout){.values = self->values + (int64_t)slot * VALUES,
                     .nsubbands = (int)window.rows,
                     .dm = pulse->dm,
                     .start_s = trials->start_s + (ldexp((double)window.first + 0.5, level) - 0.5) * tsamp,
                     .column_s = ldexp(tsamp, level)};
    for (int s = 0; s < cutout->nsubbands; s++)
        describe_subband(self, &trials->header, &window, level, s, &cutout->subbands[s]);
    USW_TRY(usw_pulse_cut(job->finder, &window, cutout->values));
    for (int i = 0; i < job->ncrossing; i++)
        if (usw_cutout_blank(cutout, &job->crossing[i], pulse))
            job->event->measured.snr =
                0; /* it was found with the other's power, so only the new S/N counts */
    return USW_OK;
}

/* Dispersion within a few subbands can be told from none only in their channels. */
static usw_status look_closer(usw_pulse_refiner *self, int slot, const usw_refinement *job)
{
    const usw_cutout *cutout = &self->cutouts[slot];
    const usw_cutout_subband *first = &cutout->subbands[usw_max(cutout->extent.low - 1, 0)];
    const usw_cutout_subband *last = &cutout->subbands[usw_min(cutout->extent.high, cutout->nsubbands - 1)];
    if (cutout->extent.high - cutout->extent.low > NARROW || !(job->event->measured.snr > 0) ||
        job->finder->plan->layout.trials->header.nchans <= USW_CUTOUT_SUBBANDS)
        return USW_OK;
    USW_TRY(cut_out(self, slot, job, first->channel, last->channel + last->nchans));
    usw_cutout_measure(&self->cutouts[slot], &job->event->measured);
    return USW_OK;
}

usw_status usw_pulse_refine(usw_pulse_refiner *self, const usw_refinement *jobs, int count)
{
    for (int i = 0; i < count; i++) {
        jobs[i].event->measured = jobs[i].event->found;
        USW_TRY(cut_out(self, i, &jobs[i], 0, jobs[i].finder->plan->layout.trials->header.nchans));
    }
#pragma omp parallel for num_threads(self->capacity) if (count > 1)
    for (int i = 0; i < count; i++)
        usw_cutout_measure(&self->cutouts[i], &jobs[i].event->measured);
    for (int i = 0; i < count; i++) {
        usw_pulse_event *event = jobs[i].event;
        if (jobs[i].drawn) {
            USW_TRY(USW_NEW(event->images, 1));
            USW_TRY(usw_cutout_allocate_images(&self->cutouts[i], event->images));
            usw_cutout_draw(&self->cutouts[i], &event->measured, event->images);
        }
        USW_TRY(look_closer(self, i, &jobs[i]));
    }
    for (int i = 0; i < count; i++)
        USW_TRY(usw_pulse_vet(self, jobs[i].finder, &jobs[i].event->measured));
    return USW_OK;
}
