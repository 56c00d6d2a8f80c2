/* The cleaner's passes over the data: gathering and applying, a segment at a time. */
#include <inttypes.h>
#include <stdlib.h>

#include "clean/cleaner_state.h"

/* Spikes go first: a train of them would otherwise be taken for a comb of lines. */
static usw_status find_common(usw_cleaner *cleaner, const usw_halves *halves, usw_common *common)
{
    const usw_cleaner_plan *plan = &cleaner->plan;
    usw_device *device = cleaner->workspace->device;
    void *series = usw_cleaner_buffer(cleaner, plan->series),
         *spectra = usw_cleaner_buffer(cleaner, plan->spectra);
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
    USW_TRY(usw_device_copy(device, cleaner->tiles, usw_cleaner_buffer(cleaner, plan->tiles),
                            (size_t)usw_cleaner_tiles(grid) * sizeof(usw_tile)));
    USW_TRY(usw_device_copy(device, cleaner->series, usw_cleaner_buffer(cleaner, plan->series),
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
    int32_t *sums = usw_cleaner_buffer(cleaner, plan->series);
    if (piece.first == 0)
        USW_TRY(usw_device_copy(device, usw_cleaner_buffer(cleaner, plan->scales), cleaner->wanted,
                                (size_t)grid->nchans * sizeof(float)));
    if (offset == 0)
        USW_TRY(device->ops->device->zero(device, sums, 2 * (size_t)grid->nfft * sizeof *sums));
    const usw_clean_measure args = {.block = piece,
                                    .tile = (int)grid->tile,
                                    .tiles = (usw_tile *)usw_cleaner_buffer(cleaner, plan->tiles) +
                                             offset / grid->tile,
                                    .tile_pitch = grid->segment / grid->tile,
                                    .split = cleaner->split,
                                    .wanted = usw_cleaner_buffer(cleaner, plan->scales),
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

/* Points `common` at the device's copy of what is taken from every channel of a segment, or at NULL. */
static usw_status render(usw_cleaner *cleaner, int64_t segment, float **common)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    usw_device *device = cleaner->workspace->device;
    const usw_common *found = &cleaner->segments[segment];
    *common = NULL;
    if (found->nlines == 0 && found->nspikes == 0)
        return USW_OK;
    const int64_t slot = segment % cleaner->plan.slots;
    *common = (float *)usw_cleaner_buffer(cleaner, cleaner->plan.series) + slot * grid->nfft;
    if (cleaner->rendered[slot] == segment)
        return USW_OK;
    const int64_t length = usw_clean_segment_length(grid, segment);
    usw_common_render(found, length, device->threads, cleaner->series);
    USW_TRY(usw_device_copy(device, *common, cleaner->series, (size_t)length * sizeof(float)));
    cleaner->rendered[slot] = segment;
    return USW_OK;
}

static usw_status describe_piece(usw_cleaner *cleaner, usw_planes piece, usw_clean_apply *args)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    const int64_t cell = usw_min(piece.first / grid->cell, grid->ncells - 1);
    float *common;
    USW_TRY(render(cleaner, piece.first / grid->segment, &common));
    *args = (usw_clean_apply){.block = piece,
                              .cell_shift = __builtin_ctzll((unsigned long long)grid->cell),
                              .last_cell = (int)(grid->ncells - 1 - cell),
                              .levels = (float *)usw_cleaner_buffer(cleaner, cleaner->plan.levels) + cell,
                              .scales = (float *)usw_cleaner_buffer(cleaner, cleaner->plan.scales) + cell,
                              .table_pitch = grid->ncells + 1,
                              .common = common ? common + piece.first % grid->segment : NULL};
    args->block.first -= cell * grid->cell;
    return USW_OK;
}

static usw_status apply_piece(usw_cleaner *cleaner, usw_planes piece)
{
    usw_device *device = cleaner->workspace->device;
    usw_clean_apply args;
    USW_TRY(describe_piece(cleaner, piece, &args));
    const double samples = (double)piece.rows * (double)piece.count;
    USW_TRY(usw_device_stage(device, "clean", 8 * samples, 5 * samples));
    USW_TRY(device->ops->clean->apply(device, &args));
    return usw_device_stage(device, NULL, 0, 0);
}

usw_status usw_cleaner_apply(usw_cleaner *cleaner, const usw_planes *block)
{
    const usw_clean_grid *grid = &cleaner->plan.grid;
    USW_TRY(usw_cleaner_check_decided(cleaner));
    for (int64_t first = usw_max(block->first, 0);
         first < usw_min(block->first + block->count, grid->nsamples);) {
        const usw_planes piece = piece_of(grid, block, first);
        USW_TRY(apply_piece(cleaner, piece));
        first += piece.count;
    }
    return USW_OK;
}

usw_status usw_cleaner_describe(usw_cleaner *cleaner, const usw_planes *block, usw_clean_apply *args)
{
    USW_TRY(usw_cleaner_check_decided(cleaner));
    *args = (usw_clean_apply){0};
    const bool one_piece =
        block->count > 0 && piece_of(&cleaner->plan.grid, block, block->first).count == block->count;
    return one_piece ? describe_piece(cleaner, *block, args) : USW_OK;
}

usw_status usw_cleaner_unpack(usw_cleaner *cleaner, usw_unpacker *unpacker, usw_planes *block)
{
    usw_clean_apply args;
    bool cleaned;
    USW_TRY(usw_unpacker_fetch(unpacker, block));
    USW_TRY(usw_cleaner_describe(cleaner, block, &args));
    if (block->count == 0)
        return USW_OK;
    USW_TRY(usw_unpacker_fill(unpacker, block, args.levels ? &args : NULL, &cleaned));
    return cleaned ? USW_OK : usw_cleaner_apply(cleaner, block);
}
