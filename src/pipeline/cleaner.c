#include "pipeline/cleaner.h"

#include <inttypes.h>
#include <string.h>

#include "backend/stages/clean.h"
#include "base/alloc.h"
#include "search/clean_report.h"

struct usw_cleaner {
    usw_cleaner_plan plan;
    const usw_clean_options *options;
    usw_workspace *workspace;
    double channel_width;
    int64_t split; /* the first row of the band's second half */
    float unit;
    usw_cells cells;
    usw_common *segments;
    /* The host's side of the device's buffers, for one segment. */
    float *wanted, *series, *scratch;
    usw_tile *tiles;
    usw_complex *spectra;
    int64_t gathered;
    bool decided;
    /* Once the data are gathered, the two rows of the device's series hold what is common to the channels,
     * for an even and an odd segment. These say which; -1 for none. */
    int64_t rendered[2];
};

static int64_t tiles_in_segment(const usw_clean_grid *grid)
{
    return grid->nchans * (grid->segment / grid->tile);
}

static int64_t table_entries(const usw_clean_grid *grid)
{
    return grid->nchans * (grid->ncells + 1);
}

usw_cleaner_plan usw_cleaner_declare(const usw_header *header, bool own_fft, usw_footprint *footprint)
{
    const usw_clean_grid grid = usw_clean_grid_for(header);
    usw_cleaner_plan plan = {.grid = grid, .alignment = grid.tile};
    plan.tiles =
        usw_footprint_buffer(footprint, "cleaning statistics", tiles_in_segment(&grid), sizeof(usw_tile));
    plan.series = usw_footprint_buffer(footprint, "cleaning series", 2 * grid.nfft, sizeof(float));
    plan.spectra = usw_footprint_buffer(footprint, "cleaning series", grid.nfft + 2, sizeof(usw_complex));
    plan.levels = usw_footprint_buffer(footprint, "cleaning tables", table_entries(&grid), sizeof(float));
    plan.scales = usw_footprint_buffer(footprint, "cleaning tables", table_entries(&grid), sizeof(float));
    plan.fft =
        usw_footprint_fft(footprint, (usw_fft_shape){USW_FFT_REAL_FORWARD, grid.nfft, 2, false}, own_fft);
    footprint->host_bytes += usw_cells_bytes(&grid) + (size_t)tiles_in_segment(&grid) * sizeof(usw_tile) +
                             6 * (size_t)grid.nfft * sizeof(float);
    return plan;
}

static void *buffer(const usw_cleaner *cleaner, usw_buffer_id id)
{
    return usw_workspace_buffer(cleaner->workspace, id);
}

/* The halves of the band get equal numbers of the channels that the user has left. */
static usw_status choose_channels(usw_cleaner *cleaner)
{
    const int64_t nchans = cleaner->plan.grid.nchans;
    for (int64_t c = 0; c < nchans; c++)
        cleaner->wanted[c] = 1;
    int64_t left = nchans;
    for (int64_t i = 0; i < cleaner->options->nchannels; i++) {
        const int64_t c = cleaner->options->channels[i];
        if (c < 0 || c >= nchans)
            return usw_fail(USW_ERROR_ARGUMENT,
                            "cannot mask channel %" PRId64 ": the channels are 0 to %" PRId64, c, nchans - 1);
        left -= cleaner->wanted[c] != 0;
        cleaner->wanted[c] = 0;
    }
    if (left == 0)
        return usw_fail(USW_ERROR_ARGUMENT, "the channel mask covers all %" PRId64 " channels", nchans);
    for (int64_t seen = 0; seen < left / 2; cleaner->split++)
        seen += cleaner->wanted[cleaner->split] != 0;
    /* No sample lies more than sqrt(tile) sigmas from its tile's mean, so the sums fit. */
    cleaner->unit = (float)fmin(512, 0x1p30 / (sqrt(USW_MAX_TILE) * (double)nchans));
    return USW_OK;
}

static usw_status build(usw_cleaner *cleaner, const usw_header *header)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    USW_TRY(USW_NEW(cleaner->wanted, grid->nchans));
    USW_TRY(choose_channels(cleaner));
    USW_TRY(usw_cells_init(&cleaner->cells, grid, header->freqs));
    USW_TRY(USW_NEW(cleaner->segments, grid->nsegments));
    USW_TRY(USW_NEW(cleaner->series, 2 * grid->nfft));
    USW_TRY(USW_NEW(cleaner->scratch, 2 * grid->nfft));
    USW_TRY(USW_NEW(cleaner->spectra, grid->nfft + 2));
    USW_TRY(USW_NEW(cleaner->tiles, tiles_in_segment(grid)));
    usw_cleaner_reset(cleaner);
    return USW_OK;
}

usw_status usw_cleaner_create(const usw_cleaner_plan *plan, const usw_header *header,
                              const usw_clean_options *options, usw_workspace *workspace,
                              usw_cleaner **created)
{
    usw_cleaner *cleaner;
    *created = NULL;
    USW_TRY(USW_NEW(cleaner, 1));
    *cleaner = (usw_cleaner){*plan, options, workspace, .channel_width = fabs(header->foff)};
    const usw_status status = build(cleaner, header);
    if (status == USW_OK)
        *created = cleaner;
    else
        usw_cleaner_destroy(cleaner);
    return status;
}

void usw_cleaner_reset(usw_cleaner *cleaner)
{
    for (int64_t s = 0; s < cleaner->plan.grid.nsegments && cleaner->segments; s++)
        usw_common_free(&cleaner->segments[s]);
    cleaner->gathered = 0;
    cleaner->decided = false;
    cleaner->rendered[0] = cleaner->rendered[1] = -1;
}

void usw_cleaner_destroy(usw_cleaner *cleaner)
{
    if (!cleaner)
        return;
    usw_cleaner_reset(cleaner);
    usw_cells_free(&cleaner->cells);
    free(cleaner->segments);
    free(cleaner->wanted);
    free(cleaner->series);
    free(cleaner->scratch);
    free(cleaner->spectra);
    free(cleaner->tiles);
    free(cleaner);
}

/* Spikes go first: a train of them would otherwise be taken for a comb of lines. */
static usw_status find_common(usw_cleaner *cleaner, const usw_halves *halves, usw_common *common)
{
    const usw_cleaner_plan *plan = &cleaner->plan;
    usw_device *device = cleaner->workspace->device;
    void *series = buffer(cleaner, plan->series), *spectra = buffer(cleaner, plan->spectra);
    const size_t bytes = 2 * (size_t)plan->grid.nfft * sizeof(float);
    USW_TRY(usw_find_spikes(halves, cleaner->scratch, common));
    USW_TRY(usw_device_copy(device, series, cleaner->series, bytes));
    USW_TRY(usw_workspace_fft(cleaner->workspace, plan->fft, series, spectra, 2));
    USW_TRY(usw_device_copy(device, cleaner->spectra, spectra, bytes + 2 * sizeof(usw_complex)));
    USW_TRY(usw_find_lines(halves, cleaner->spectra, plan->grid.nfft, cleaner->options, device->threads,
                           cleaner->scratch, common));
    usw_measure_fills(&plan->grid, halves, device->threads, cleaner->scratch, common);
    return USW_OK;
}

static usw_status finish_segment(usw_cleaner *cleaner, int64_t segment)
{
    const usw_cleaner_plan *plan = &cleaner->plan;
    const usw_clean_grid *grid = &plan->grid;
    usw_device *device = cleaner->workspace->device;
    USW_TRY(usw_device_copy(device, cleaner->tiles, buffer(cleaner, plan->tiles),
                            (size_t)tiles_in_segment(grid) * sizeof(usw_tile)));
    USW_TRY(usw_device_copy(device, cleaner->series, buffer(cleaner, plan->series),
                            2 * (size_t)grid->nfft * sizeof(float)));
    usw_cells_add(&cleaner->cells, segment, cleaner->tiles, device->threads);
    usw_halves halves;
    USW_TRY(usw_halves_restore(grid, cleaner->cells.freqs, segment, cleaner->tiles, cleaner->wanted,
                               cleaner->split, cleaner->unit, cleaner->series, &halves));
    const usw_status status = find_common(cleaner, &halves, &cleaner->segments[segment]);
    free(halves.offsets);
    return status;
}

/* The part of a block from sample `first` to the end of that segment. */
static usw_planes piece_of(const usw_clean_grid *grid, const usw_planes *block, int64_t first)
{
    const int64_t end = usw_min(usw_min(block->first + block->count, grid->nsamples),
                                (first / grid->segment + 1) * grid->segment);
    return (usw_planes){block->data + (first - block->first), block->rows, block->pitch, first, end - first};
}

/* Until the decision, the table of scales holds which channels are wanted. */
static usw_status gather_piece(usw_cleaner *cleaner, usw_planes piece)
{
    const usw_cleaner_plan *plan = &cleaner->plan;
    const usw_clean_grid *grid = &plan->grid;
    usw_device *device = cleaner->workspace->device;
    const int64_t segment = piece.first / grid->segment, offset = piece.first % grid->segment;
    int32_t *sums = buffer(cleaner, plan->series);
    if (piece.first == 0)
        USW_TRY(usw_device_copy(device, buffer(cleaner, plan->scales), cleaner->wanted,
                                (size_t)grid->nchans * sizeof(float)));
    if (offset == 0)
        USW_TRY(device->ops->device->zero(device, sums, 2 * (size_t)grid->nfft * sizeof *sums));
    const usw_clean_measure args = {.block = piece,
                                    .tile = (int)grid->tile,
                                    .tiles = (usw_tile *)buffer(cleaner, plan->tiles) + offset / grid->tile,
                                    .tile_pitch = grid->segment / grid->tile,
                                    .split = cleaner->split,
                                    .wanted = buffer(cleaner, plan->scales),
                                    .halves = {sums + offset, sums + grid->nfft + offset},
                                    .unit = cleaner->unit};
    const double samples = (double)piece.rows * (double)piece.count;
    USW_TRY(usw_device_stage(device, "measure interference", 4 * samples, 8 * samples));
    USW_TRY(device->ops->clean->measure(device, &args));
    USW_TRY(usw_device_stage(device, NULL, 0, 0));
    cleaner->gathered += piece.count;
    if (offset + piece.count == usw_clean_segment_length(grid, segment))
        USW_TRY(finish_segment(cleaner, segment));
    return USW_OK;
}

usw_status usw_cleaner_gather(usw_cleaner *cleaner, const usw_planes *block)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    if (block->first >= grid->nsamples)
        return USW_OK;
    if (block->first != cleaner->gathered || block->first % grid->tile != 0)
        return usw_fail(USW_ERROR_ARGUMENT,
                        "cleaning was given a block at sample %" PRId64 " after %" PRId64
                        " samples; blocks must follow one another, on multiples of %" PRId64,
                        block->first, cleaner->gathered, grid->tile);
    while (cleaner->gathered < usw_min(block->first + block->count, grid->nsamples))
        USW_TRY(gather_piece(cleaner, piece_of(grid, block, cleaner->gathered)));
    return USW_OK;
}

usw_status usw_cleaner_decide(usw_cleaner *cleaner)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    usw_device *device = cleaner->workspace->device;
    usw_cells *cells = &cleaner->cells;
    if (cleaner->decided)
        return USW_OK;
    if (cleaner->gathered != grid->nsamples)
        return usw_fail(USW_ERROR_ARGUMENT, "cleaning has seen only %" PRId64 " of %" PRId64 " samples",
                        cleaner->gathered, grid->nsamples);
    for (int64_t c = 0; c < grid->nchans; c++)
        cells->masked[c] = cleaner->wanted[c] == 0;
    USW_TRY(usw_cells_decide(cells, device->threads));
    if (!memchr(cells->masked, false, (size_t)grid->nchans))
        return usw_fail(USW_ERROR_INPUT, "cleaning leaves no channel: each is constant, missing or full of "
                                         "interference; --no-clean uses the data as they are");
    for (int64_t s = 0; s < grid->nsegments; s++)
        usw_settle_fills(cells, s, &cleaner->segments[s]);
    const size_t bytes = (size_t)table_entries(grid) * sizeof(float);
    USW_TRY(usw_device_copy(device, buffer(cleaner, cleaner->plan.levels), cells->levels, bytes));
    USW_TRY(usw_device_copy(device, buffer(cleaner, cleaner->plan.scales), cells->scales, bytes));
    cleaner->decided = true;
    return USW_OK;
}

/* Points `common` at the device's copy of what is taken from every channel of a segment, or at NULL. */
static usw_status render(usw_cleaner *cleaner, int64_t segment, float **common)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    usw_device *device = cleaner->workspace->device;
    const usw_common *found = &cleaner->segments[segment];
    *common = NULL;
    if (found->nlines == 0 && found->nspikes == 0)
        return USW_OK;
    *common = (float *)buffer(cleaner, cleaner->plan.series) + segment % 2 * grid->nfft;
    if (cleaner->rendered[segment % 2] == segment)
        return USW_OK;
    const int64_t length = usw_clean_segment_length(grid, segment);
    usw_common_render(found, length, device->threads, cleaner->series);
    USW_TRY(usw_device_copy(device, *common, cleaner->series, (size_t)length * sizeof(float)));
    cleaner->rendered[segment % 2] = segment;
    return USW_OK;
}

static usw_status apply_piece(usw_cleaner *cleaner, usw_planes piece)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    usw_device *device = cleaner->workspace->device;
    const int64_t cell = usw_min(piece.first / grid->cell, grid->ncells - 1);
    float *common;
    USW_TRY(render(cleaner, piece.first / grid->segment, &common));
    usw_clean_apply args = {.block = piece,
                            .cell_shift = __builtin_ctzll((unsigned long long)grid->cell),
                            .last_cell = (int)(grid->ncells - 1 - cell),
                            .levels = (float *)buffer(cleaner, cleaner->plan.levels) + cell,
                            .scales = (float *)buffer(cleaner, cleaner->plan.scales) + cell,
                            .table_pitch = grid->ncells + 1,
                            .common = common ? common + piece.first % grid->segment : NULL};
    args.block.first -= cell * grid->cell;
    const double samples = (double)piece.rows * (double)piece.count;
    USW_TRY(usw_device_stage(device, "clean", 8 * samples, 5 * samples));
    USW_TRY(device->ops->clean->apply(device, &args));
    return usw_device_stage(device, NULL, 0, 0);
}

static usw_status check_decided(const usw_cleaner *cleaner)
{
    return cleaner->decided ? USW_OK
                            : usw_fail(USW_ERROR_ARGUMENT, "cleaning has not decided what to remove");
}

usw_status usw_cleaner_apply(usw_cleaner *cleaner, const usw_planes *block)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    USW_TRY(check_decided(cleaner));
    for (int64_t first = usw_max(block->first, 0);
         first < usw_min(block->first + block->count, grid->nsamples);) {
        const usw_planes piece = piece_of(grid, block, first);
        USW_TRY(apply_piece(cleaner, piece));
        first += piece.count;
    }
    return USW_OK;
}

usw_status usw_cleaner_report(const usw_cleaner *cleaner, usw_mask_report *report)
{
    *report = (usw_mask_report){0};
    USW_TRY(check_decided(cleaner));
    return usw_clean_report(&cleaner->cells, cleaner->segments, cleaner->channel_width, report);
}
