/* --verify: samples of a run, computed again on the host in double precision from their definitions. It reads
 * what the run holds anyway, so it adds nothing on the device. */
#ifndef USW_PIPELINE_VERIFY_H
#define USW_PIPELINE_VERIFY_H

#include "backend/stages/coherent.h"
#include "backend/stages/dedisperse.h"
#include "pipeline/feed.h"
#include "plan/chirp.h"
#include "plan/sweep.h"

/* Zeroed, it has checked nothing. */
typedef struct {
    int64_t offered, samples;
    double error, norm; /* sums of squares */
} usw_verifier;

/* Offers a piece that was just queued; the 1st, 2nd, 4th, 16th, 64th and so on are checked. `trial` is the
 * piece's first, and `ring` and `fed` are what it was made from. */
usw_status usw_verify_series(usw_verifier *verifier, usw_device *device, const usw_sweep_plan *plan,
                             const usw_tier *tier, usw_ring ring, size_t trial, const usw_planes *series);
usw_status usw_verify_power(usw_verifier *verifier, usw_device *device, const usw_chirp_plan *plan,
                            const usw_fed *fed, int64_t first_segment, int64_t segments, size_t trial,
                            int64_t ntrials, const usw_power_target *power);

/* Adds the checks to the report. Fails if their relative rms error is over the stated 1e-3. */
usw_status usw_verifier_verdict(const usw_verifier *verifier, usw_run_report *report);

#endif
