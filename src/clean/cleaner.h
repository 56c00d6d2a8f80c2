/* Interference cleaning of a filterbank that streams through the device.
 *
 *     plan, create;  gather every block in time order;  decide;  apply to any block, any number of times.
 *
 * usw_cleaner_reset begins again on other data of the same shape. Left out, the decisions simply stand: a
 * search of voltages may gather on its first coherent DM alone and apply the result to all of them, provided
 * that the same levels were subtracted from each. */
#ifndef USW_CLEAN_CLEANER_H
#define USW_CLEAN_CLEANER_H

#include "base/planes.h"
#include "clean/grid.h"
#include "memory/workspace.h"
#include "stream/unpacker.h"
#include "unsweep/clean.h"

/* Plain data. */
typedef struct {
    usw_clean_grid grid;
    /* A power of two, at most 4096. Gathered blocks begin on a multiple of it, each where the last one ended.
     * Blocks given to usw_cleaner_apply may begin anywhere. */
    int64_t alignment;
    int64_t slots; /* segments for which `series` keeps what is taken from every channel */
    usw_buffer_id tiles, series, spectra, levels, scales;
    usw_fft_id fft;
} usw_cleaner_plan;

typedef struct usw_cleaner usw_cleaner;

/* Declares its buffers in the current scope, which must stay live from the first gather to the last apply.
 * `header` describes the planes and has a known length; `own_fft` is as for usw_footprint_fft. For
 * `many_passes` it keeps one whole series, which saves working that out in each. */
usw_cleaner_plan usw_cleaner_declare(const usw_header *header, bool own_fft, bool many_passes,
                                     usw_footprint *footprint);

/* Borrows the header's frequencies, the options and the workspace. Refuses a masked channel out of range. */
usw_status usw_cleaner_create(const usw_cleaner_plan *plan, const usw_header *header,
                              const usw_clean_options *options, usw_workspace *workspace,
                              usw_cleaner **cleaner);
void usw_cleaner_destroy(usw_cleaner *cleaner);
void usw_cleaner_reset(usw_cleaner *cleaner);

/* Leaves the block as it is, and ignores samples past the observation's end. Waits for the device about once
 * in a million samples. Quickest when `data` and `pitch` are multiples of 16 bytes. */
usw_status usw_cleaner_gather(usw_cleaner *cleaner, const usw_planes *block);

/* Fails, naming the cause, if no channel is left. */
usw_status usw_cleaner_decide(usw_cleaner *cleaner);

/* In place: every channel gets zero mean and unit variance, and what is masked or missing becomes 0. Samples
 * outside the observation are left alone. The result does not depend on how the data are cut into blocks. */
usw_status usw_cleaner_apply(usw_cleaner *cleaner, const usw_planes *block);

/* What that would do, for a kernel that does it while making the block. `args` is zeroed if the block is
 * empty, or needs more than one step. */
usw_status usw_cleaner_describe(usw_cleaner *cleaner, const usw_planes *block, usw_clean_apply *args);

/* usw_unpacker_next and then usw_cleaner_apply, which a GPU can mostly do in one step. */
usw_status usw_cleaner_unpack(usw_cleaner *cleaner, usw_unpacker *unpacker, usw_planes *block);

/* After usw_cleaner_decide. Release it with usw_mask_report_free, even after a failure. */
usw_status usw_cleaner_report(const usw_cleaner *cleaner, usw_mask_report *report);

#endif
