#include "clean/running.h"

#include <string.h>

#include "astro/band.h"
#include "base/image.h"
#include "clean/common.h"
#include "clean/wanted.h"

#define LONGEST_ROUND 0.7 /* s: a live row waits for up to four */

enum { SHORTEST_ROUND = 256, MOST_VALUES = 1 << 25, SIDE = 256 /* of the mask's image, at most */ };

struct usw_running {
    const usw_header *header;
    usw_device *device;
    usw_running_args args;
    usw_running_summary *summaries, *queued; /* on the host, and on the device */
    int unsettled;
    int64_t cleaned; /* samples, of which `samples` are settled */
    int64_t *used;   /* rounds, for each channel */
    int64_t samples;
    /* [row][SIDE]: samples masked, in columns that grow with the pass. Rows rise in frequency. */
    double *masked;
    int64_t rows, column;
};

int64_t usw_running_round(const usw_header *header)
{
    int64_t round = SHORTEST_ROUND;
    while (2 * (double)round * header->tsamp <= LONGEST_ROUND &&
           2 * round * usw_max(header->nchans, 256) <= MOST_VALUES)
        round *= 2;
    return round;
}

usw_running_args usw_running_arrays(const usw_header *header, usw_slab *slab)
{
    usw_running_args args = {.length = usw_running_round(header)};
    USW_SLAB_TAKE(slab, args.wanted, header->nchans);
    USW_SLAB_TAKE(slab, args.stats, USW_ROUNDS_KEPT * header->nchans);
    USW_SLAB_TAKE(slab, args.recent, header->nchans);
    USW_SLAB_TAKE(slab, args.channels, header->nchans);
    USW_SLAB_TAKE(slab, args.summaries, USW_MOST_UNSETTLED * header->nchans);
    USW_SLAB_TAKE(slab, args.band, 1);
    USW_SLAB_TAKE(slab, args.parts, USW_BAND_PARTS * args.length);
    USW_SLAB_TAKE(slab, args.sums, args.length);
    USW_SLAB_TAKE(slab, args.spiked, args.length);
    return args;
}

static usw_status upload_wanted(const usw_running *self, const usw_clean_options *options)
{
    const int64_t nchans = self->header->nchans;
    bool *wanted;
    USW_TRY(USW_NEW(wanted, nchans));
    usw_status status = usw_clean_wanted(options, nchans, wanted);
    if (status == USW_OK)
        status = usw_device_copy(self->device, self->args.wanted, wanted, (size_t)nchans * sizeof *wanted);
    free(wanted);
    return status;
}

/* Spikes are told from pulses by the sweep, so they stay where a sample hides that of a nearby pulsar. */
static void set_scales_of_time(const usw_header *header, double highest_dm, usw_running_args *args)
{
    double top, bottom;
    usw_band_edges(header, &top, &bottom);
    const double lag = USW_TERRESTRIAL_DM * usw_lag_per_dm(header),
                 cell = (double)args->length / USW_ROUND_CELLS;
    const double apart =
        usw_delay(highest_dm, bottom, bottom + 3 * fabs(header->foff)) / header->tsamp / cell;
    args->reach = 1 + (int)(apart < USW_ROUND_CELLS - 2 ? apart + 0.9 : USW_ROUND_CELLS - 1);
    args->spike_gap = lag < 1 ? 0 : (int)fmin(ceil(lag / 2), cell / 4);
}

usw_status usw_running_create(const usw_running_args *arrays, const usw_header *header,
                              const usw_clean_options *options, double highest_dm, usw_device *device,
                              usw_running **created)
{
    USW_TRY(USW_NEW(*created, 1));
    usw_running *self = *created;
    *self = (usw_running){header,
                          device,
                          *arrays,
                          .queued = arrays->summaries,
                          .rows = usw_min(header->nchans, SIDE),
                          .column = arrays->length};
    self->args.masking = options->enabled;
    set_scales_of_time(header, highest_dm, &self->args);
    USW_TRY(USW_NEW(self->summaries, USW_MOST_UNSETTLED * header->nchans));
    USW_TRY(USW_NEW(self->used, header->nchans));
    USW_TRY(USW_NEW(self->masked, self->rows * SIDE));
    const usw_device_ops *ops = self->device->ops->device;
    USW_TRY(ops->zero(self->device, self->args.band, sizeof *self->args.band));
    USW_TRY(ops->zero(self->device, self->args.sums, (size_t)arrays->length * sizeof(float)));
    USW_TRY(ops->zero(self->device, self->args.spiked, (size_t)arrays->length));
    return upload_wanted(self, options);
}

void usw_running_destroy(usw_running *self)
{
    if (!self)
        return;
    free(self->summaries);
    free(self->used);
    free(self->masked);
    free(self);
}

static usw_status begin(usw_running *self, const usw_planes *round, const char *stage)
{
    const double values = (double)(round->rows * round->count);
    self->args.round = *round;
    self->args.summaries = self->queued + self->unsettled * round->rows;
    self->args.index = round->first / self->args.length;
    return usw_device_stage(self->device, stage, sizeof(float) * values, 6 * values);
}

usw_status usw_running_measure(usw_running *self, const usw_planes *round)
{
    USW_TRY(begin(self, round, "measure channels"));
    self->args.measured = self->args.index + 1;
    return self->device->ops->clean->running->measure(self->device, &self->args);
}

usw_status usw_running_preview(usw_running *self, const usw_planes *round)
{
    USW_TRY(begin(self, round, "judge channels"));
    self->args.tested = usw_max(self->args.tested, self->args.index + 1);
    return self->device->ops->clean->running->decide(self->device, &self->args);
}

static int64_t row_of(const usw_running *self, int64_t channel)
{
    const usw_header *header = self->header;
    const bool rising = header->freqs[0] < header->freqs[header->nchans - 1];
    return (rising ? channel : header->nchans - 1 - channel) * self->rows / header->nchans;
}

static void note_round(usw_running *self, const usw_running_summary *summaries)
{
    const int64_t count = usw_min(self->cleaned - self->samples, self->args.length);
    if (self->samples / self->column == SIDE) {
        for (double *row = self->masked; row < self->masked + self->rows * SIDE; row += SIDE)
            for (int64_t i = 0; i < SIDE; i++)
                row[i] = 2 * i < SIDE ? row[2 * i] + row[2 * i + 1] : 0;
        self->column *= 2;
    }
    double *column = self->masked + self->samples / self->column;
    self->samples += count;
    for (int64_t c = 0; c < self->header->nchans; c++) {
        self->used[c] += summaries[c].usable;
        if (summaries[c].kept < (float)count)
            column[row_of(self, c) * SIDE] += (double)count - summaries[c].kept;
    }
}

usw_status usw_running_decide(usw_running *self, const usw_planes *round, usw_running_args *decided)
{
    if (round->count > 0) {
        USW_TRY(usw_running_preview(self, round));
        self->unsettled++;
        self->cleaned += round->count;
    }
    *decided = self->args;
    decided->round = *round;
    return USW_OK;
}

usw_status usw_running_settle(usw_running *self, const usw_running_summary **summaries, int *rounds)
{
    const int64_t nchans = self->header->nchans;
    *summaries = self->summaries;
    *rounds = self->unsettled;
    self->unsettled = 0;
    USW_TRY(usw_device_stage(self->device, NULL, 0, 0));
    if (*rounds > 0)
        USW_TRY(usw_device_copy(self->device, self->summaries, self->queued,
                                (size_t)(*rounds * nchans) * sizeof *self->summaries));
    for (int i = 0; i < *rounds; i++)
        note_round(self, self->summaries + i * nchans);
    return USW_OK;
}

static usw_status draw(const usw_running *self, usw_mask_report *report)
{
    const usw_header *header = self->header;
    usw_image *image = &report->mask;
    USW_TRY(usw_image_create(image, self->rows, usw_ceil_div(self->samples, self->column)));
    usw_band_edges(header, &image->y1, &image->y0);
    image->x1 = (double)(image->columns * self->column) * header->tsamp;
    image->y0 -= fabs(header->foff) / 2;
    image->y1 += fabs(header->foff) / 2;
    for (int64_t row = 0; row < image->rows; row++)
        for (int64_t i = 0; i < image->columns; i++) {
            const int64_t channels = usw_ceil_div((row + 1) * header->nchans, self->rows) -
                                     usw_ceil_div(row * header->nchans, self->rows);
            const int64_t samples = usw_min(self->column, self->samples - i * self->column);
            const double masked = self->masked[row * SIDE + i];
            image->values[row * image->columns + i] = (float)(masked / (double)(channels * samples));
            report->masked_share += masked / ((double)header->nchans * (double)self->samples);
        }
    return USW_OK;
}

usw_status usw_running_report(const usw_running *self, usw_mask_report *report)
{
    int64_t used = 0;
    for (int64_t c = 0; c < self->header->nchans; c++)
        used += self->used[c];
    if (used == 0 && self->args.masking)
        return usw_clean_refuse_all();
    if (!report || !self->args.masking)
        return USW_OK;
    usw_running_band band;
    USW_TRY(usw_device_copy(self->device, &band, self->args.band, sizeof band));
    *report = (usw_mask_report){.spikes = band.spikes};
    USW_TRY(USW_NEW(report->channels, self->header->nchans));
    for (int64_t c = 0; c < self->header->nchans; c++)
        if (2 * self->used[c] < usw_ceil_div(self->samples, self->args.length))
            report->channels[report->nchannels++] = c;
    return draw(self, report);
}
