/* Cleaning for the pulse search: in one pass, from the statistics of the last few seconds.
 *
 * Each round of samples is measured as it comes, and cleaned once the next has been measured.
 * Nothing is taken out that a dispersed pulse could be, however bright or narrow in frequency. */
#ifndef USW_CLEAN_RUNNING_H
#define USW_CLEAN_RUNNING_H

#include "clean/kernels/running.h"
#include "memory/slab.h"
#include "unsweep/clean.h"

/* Rounds that are measured before the first is cleaned. */
enum { USW_FIRST_ROUNDS = 4 };

enum { USW_MOST_UNSETTLED = 8 };

/* Samples in a round: a power of two, 256 or more, that lasts under a second if it can. */
int64_t usw_running_round(const usw_header *header);

/* Takes the cleaner's arrays, which must stay live for a pass. */
usw_running_args usw_running_arrays(const usw_header *header, usw_slab *slab);

typedef struct usw_running usw_running;

/* Begins a pass. It borrows the header and the device. `highest_dm` is the most that a pulse can have. If the
 * options are not enabled, channels are only brought to zero mean and unit variance. Destroy the cleaner even
 * after a failure. */
usw_status usw_running_create(const usw_running_args *arrays, const usw_header *header,
                              const usw_clean_options *options, double highest_dm, usw_device *device,
                              usw_running **cleaner);
void usw_running_destroy(usw_running *cleaner);

/* Rounds are given in order, each as its channels, with room for a whole round and aligned to 16
 * bytes. Only the last is short. */
usw_status usw_running_measure(usw_running *cleaner, const usw_planes *round);

/* Looks ahead: before any round is cleaned, give this each of those that have been measured. */
usw_status usw_running_preview(usw_running *cleaner, const usw_planes *round);

/* Queues the decisions for the next round, which may be an empty one after the last. Until the next call, a
 * kernel can apply them with running_sample.h. */
usw_status usw_running_decide(usw_running *cleaner, const usw_planes *round, usw_running_args *decided);

/* Waits for the rounds that were decided since the last call, of which there may be USW_MOST_UNSETTLED. The
 * summaries are [round][channel], and last until the next call. */
usw_status usw_running_settle(usw_running *cleaner, const usw_running_summary **summaries, int *rounds);

/* Fails, naming the cause, if no channel was ever of use. `report` may be NULL; release it with
 * usw_mask_report_free, even after a failure. */
usw_status usw_running_report(const usw_running *cleaner, usw_mask_report *report);

#endif
