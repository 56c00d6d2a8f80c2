/* Makes voltages look like a filterbank at any coherent DM, without leaving the device.
 *
 * Detected power is held in compressed bytes, either for whole observations at several coherent DMs, which
 * then share one pass and its forward transforms, or in a short ring that is filled as it is read. The bytes
 * are the same either way, so the memory does not change the answer. */
#ifndef USW_COHERENT_DETECTOR_H
#define USW_COHERENT_DETECTOR_H

#include "base/planes.h"
#include "coherent/channeliser.h"
#include "stream/kernels/cleaned.h"
#include "stream/progress.h"

enum { USW_MAX_STORED = 8 };

typedef struct {
    usw_chirp_plan chirp;
    usw_feed_plan feed;
    int64_t nsamples;      /* or -1 for a pipe */
    int64_t block;         /* samples in each read */
    int64_t stored;        /* coherent DMs held whole; 0 for the ring */
    int64_t rings;         /* without those, coherent DMs that are read side by side */
    int64_t length, pitch; /* of a row of bytes */
    usw_buffer_id bytes, scales, moments;
} usw_detector_plan;

/* `plan` comes with its chirp, nsamples, block, stored and rings. With `resident`, the packed input stays on
 * a GPU.
 */
void usw_detector_declare(const usw_observation *observation, bool resident, usw_footprint *footprint,
                          usw_detector_plan *plan);

typedef struct usw_detector usw_detector;

/* Borrows its arguments, and reads the start of the observation to measure each channel's level. A pipe's
 * levels are measured as it comes, and it can be started only once. Destroy the detector even after a
 * failure. */
usw_status usw_detector_create(usw_workspace *workspace, const usw_detector_plan *plan,
                               usw_observation *observation, usw_progress *progress, usw_detector **detector);
void usw_detector_destroy(usw_detector *detector);

/* Begins a read at coherent trial wanted[0]. The others are those that will be asked for next. */
usw_status usw_detector_start(usw_detector *detector, const size_t *wanted, size_t count);

/* As usw_unpacker_next, with a block for each of the first `lanes` trials that were wanted; more than one
 * only from rings. Each channel has a mean near 0 and, if it is noise, a variance near 1. */
usw_status usw_detector_next(usw_detector *detector, usw_planes *blocks, int64_t lanes);

/* The same for one trial, in two steps: the first sets the fields, and the second fills the block. A GPU also
 * does `clean`, unless that is zeroed. */
usw_status usw_detector_fetch(usw_detector *detector, usw_planes *block);
usw_status usw_detector_fill(usw_detector *detector, const usw_planes *block, const usw_clean_apply *clean);

/* Sets the report's passes and counts of bad samples, and fails if verification did. */
usw_status usw_detector_report(usw_detector *detector, usw_run_report *report);

#endif
