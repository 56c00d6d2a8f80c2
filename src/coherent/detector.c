#include "coherent/detector.h"

#include "base/alloc.h"
#include "coherent/kernels/widen.h"

/* To measure a level to under 1%; and to a few, where they cannot be read again. */
enum { LEVEL_SAMPLES = 8192, PIPED_LEVEL_SAMPLES = 128 };

#define LEVELS_PER_SIGMA 16.0
#define HIGHEST_MEAN 128.0
/* Lifts all but the missing samples off the byte 0. Bytes are rounded down, which takes 0.5 back. */
#define LIFT 0.9F

struct usw_detector {
    usw_workspace *workspace;
    const usw_detector_plan *plan;
    usw_observation *observation;
    usw_progress *progress;
    usw_feed *feed;
    usw_channeliser *channeliser;
    size_t *held, nheld; /* the coherent trial in each slot */
    int64_t slot, filled, position, passes;
    int64_t nsamples; /* INT64_MAX until a pipe has ended */
    usw_moments *moments;
    bool scaled;
    double level, sigma; /* of the bytes */
};

static int64_t slots_of(const usw_detector_plan *plan)
{
    return plan->stored > 0 ? plan->stored : usw_max(plan->rings, 1);
}

void usw_detector_declare(const usw_observation *observation, bool resident, usw_footprint *footprint,
                          usw_detector_plan *plan)
{
    const usw_chirp_plan *chirp = &plan->chirp;
    const int64_t filling = chirp->nforward * chirp->per_segment;
    const int64_t segments = usw_ceil_div(plan->nsamples, chirp->per_segment);
    plan->feed = usw_feed_declare(footprint, chirp->job.target,
                                  usw_observation_layout(observation, chirp->capacity, 1),
                                  resident ? usw_ceil_div(segments, chirp->nforward) : 2, resident);
    plan->length =
        plan->stored > 0 ? segments * chirp->per_segment : usw_round_up(plan->block, filling) + filling;
    plan->pitch = usw_round_up(plan->length, 256);
    plan->scales = usw_footprint_buffer(footprint, "power scales", chirp->rows, sizeof(usw_scale));
    plan->moments = usw_footprint_buffer(footprint, "power scales", chirp->rows, sizeof(usw_moments));
    /* Levels are measured in floats, before the bytes are first needed. */
    const int64_t per_row = usw_max(slots_of(plan) * plan->pitch, filling * (int64_t)sizeof(float));
    plan->bytes = usw_footprint_buffer(footprint, "detected power", chirp->rows, (size_t)per_row);
}

static int64_t detected_length(const usw_chirp_plan *chirp, int64_t nsamples)
{
    return nsamples < 0 ? INT64_MAX : nsamples / chirp->pieces / chirp->job.ndec;
}

static bool request_block(const void *context, int64_t index, usw_feed_request *request)
{
    const usw_chirp_plan *chirp = context;
    const int64_t first = index * chirp->nforward;
    const int64_t left = detected_length(chirp, chirp->job.header->nsamples) - first * chirp->per_segment;
    if (left <= 0)
        return false;
    *request = usw_channeliser_request(
        chirp, first, usw_ceil_div(usw_min(left, chirp->nforward * chirp->per_segment), chirp->per_segment),
        1);
    return true;
}

static usw_status begin_pass(usw_detector *detector)
{
    detector->filled = 0;
    USW_TRY(usw_channeliser_start(detector->channeliser));
    return usw_feed_start(detector->feed, request_block, &detector->plan->chirp);
}

/* Makes the next block the one to detect. `samples` is what it gives, or 0 at the end. */
static usw_status load_block(usw_detector *detector, int64_t *samples)
{
    const usw_chirp_plan *chirp = &detector->plan->chirp;
    usw_fed fed;
    USW_TRY(usw_feed_next(detector->feed, &fed));
    *samples = fed.data ? usw_channeliser_segments(chirp, &fed.request) * chirp->per_segment : 0;
    if (!fed.data)
        return USW_OK;
    detector->nsamples = detected_length(chirp, fed.nsamples);
    usw_channeliser_load(detector->channeliser, &fed, true);
    return USW_OK;
}

/* Adds the block that is loaded to the moments, and tells whether enough channels now have so many samples.
 * It overwrites the bytes. */
static usw_status measure(usw_detector *detector, double samples, bool *enough)
{
    const usw_chirp_plan *chirp = &detector->plan->chirp;
    usw_moments *sums = usw_workspace_buffer(detector->workspace, detector->plan->moments);
    const usw_power_target power = {.data = usw_workspace_buffer(detector->workspace, detector->plan->bytes),
                                    .bits = 32,
                                    .row_pitch = chirp->nforward * chirp->per_segment};
    USW_TRY(usw_channeliser_detect(detector->channeliser, 0, 1, &power));
    USW_TRY(usw_channeliser_measure(detector->channeliser, 1, &power, sums));
    USW_TRY(usw_device_copy(detector->workspace->device, detector->moments, sums,
                            (size_t)chirp->rows * sizeof *sums));
    int64_t measured = 0;
    for (int64_t row = 0; row < chirp->rows; row++)
        measured += detector->moments[row].count >= samples;
    *enough = 4 * measured > chirp->job.header->nchans * chirp->job.nchan;
    return USW_OK;
}

/* A channel that has not been seen yet is taken to be like the others. */
static usw_status upload_scales(usw_detector *detector)
{
    const usw_moments *moments = detector->moments;
    const int64_t rows = detector->plan->chirp.rows;
    double logs = 0, seen = 0;
    for (int64_t row = 0; row < rows; row++)
        if (moments[row].count > 0) {
            logs += log(moments[row].sum / moments[row].count);
            seen++;
        }
    if (seen == 0)
        return usw_fail(USW_ERROR_INPUT, "there is no data to search: every sample is zero or missing");
    usw_scale *scales;
    USW_TRY(USW_NEW(scales, rows));
    for (int64_t row = 0; row < rows; row++) {
        const double mean = moments[row].count > 0 ? moments[row].sum / moments[row].count : exp(logs / seen);
        scales[row] = (usw_scale){(float)(detector->level / mean), LIFT};
    }
    const usw_status status = usw_device_copy(
        detector->workspace->device, usw_workspace_buffer(detector->workspace, detector->plan->scales),
        scales, (size_t)rows * sizeof *scales);
    free(scales);
    detector->scaled = true;
    return status;
}

/* Reads on until most channels have been seen for long enough, since a recording may begin with a gap. */
static usw_status scale_from_the_start(usw_detector *detector)
{
    USW_TRY(begin_pass(detector));
    for (bool enough = false; !enough;) {
        int64_t samples;
        USW_TRY(usw_progress_show(detector->progress, 0));
        USW_TRY(load_block(detector, &samples));
        if (samples == 0)
            break;
        USW_TRY(measure(detector, LEVEL_SAMPLES, &enough));
    }
    return upload_scales(detector);
}

/* What comes before the levels are known counts as missing. */
static usw_status scale_in_passing(usw_detector *detector)
{
    const usw_detector_plan *plan = detector->plan;
    usw_device *device = detector->workspace->device;
    bool enough;
    USW_TRY(measure(detector, PIPED_LEVEL_SAMPLES, &enough));
    USW_TRY(device->ops->device->zero(device, usw_workspace_buffer(detector->workspace, plan->bytes),
                                      (size_t)(slots_of(plan) * plan->chirp.rows * plan->pitch)));
    return enough ? upload_scales(detector) : USW_OK;
}

usw_status usw_detector_create(usw_workspace *workspace, const usw_detector_plan *plan,
                               usw_observation *observation, usw_progress *progress, usw_detector **created)
{
    USW_TRY(USW_NEW(*created, 1));
    usw_detector *detector = *created;
    const usw_chirp_plan *chirp = &plan->chirp;
    const double mean_over_sigma = sqrt((double)(chirp->job.header->npol * chirp->job.ndec));
    const double level = fmin(LEVELS_PER_SIGMA * mean_over_sigma, HIGHEST_MEAN);
    *detector = (usw_detector){.workspace = workspace,
                               .plan = plan,
                               .observation = observation,
                               .progress = progress,
                               .nsamples = plan->nsamples < 0 ? INT64_MAX : plan->nsamples,
                               .level = level,
                               .sigma = level / mean_over_sigma};
    USW_TRY(USW_NEW(detector->moments, chirp->rows));
    USW_TRY(usw_observation_allow_overlap(observation, chirp->nbin - chirp->step));
    USW_TRY(USW_NEW(detector->held, slots_of(plan)));
    USW_TRY(usw_feed_create(workspace, &plan->feed, observation, &detector->feed));
    USW_TRY(usw_feed_normalise(detector->feed));
    USW_TRY(usw_channeliser_create(workspace, &plan->chirp, &detector->channeliser));
    USW_TRY(workspace->device->ops->device->zero(workspace->device,
                                                 usw_workspace_buffer(workspace, plan->moments),
                                                 (size_t)chirp->rows * sizeof(usw_moments)));
    return usw_observation_can_rewind(observation) ? scale_from_the_start(detector) : USW_OK;
}

void usw_detector_destroy(usw_detector *detector)
{
    if (!detector)
        return;
    usw_channeliser_destroy(detector->channeliser);
    usw_feed_destroy(detector->feed);
    free(detector->held);
    free(detector->moments);
    free(detector);
}

static uint8_t *bytes_at(const usw_detector *detector, int64_t slot, int64_t sample)
{
    const usw_detector_plan *plan = detector->plan;
    uint8_t *bytes = usw_workspace_buffer(detector->workspace, plan->bytes);
    return bytes + slot * plan->chirp.rows * plan->pitch + sample % plan->length;
}

/* Detects one more block at every held DM, those that are neighbours together. */
static usw_status fill_block(usw_detector *detector)
{
    const usw_detector_plan *plan = detector->plan;
    int64_t samples;
    USW_TRY(load_block(detector, &samples));
    if (samples == 0)
        return usw_fail(USW_ERROR_INPUT, "the observation ended before its stated length");
    if (!detector->scaled)
        USW_TRY(scale_in_passing(detector));
    for (size_t slot = 0, count; detector->scaled && slot < detector->nheld; slot += count) {
        count = 1;
        while (slot + count < detector->nheld && detector->held[slot + count] == detector->held[slot] + count)
            count++;
        const usw_power_target target = {.data = bytes_at(detector, (int64_t)slot, detector->filled),
                                         .bits = 8,
                                         .trial_pitch = plan->chirp.rows * plan->pitch,
                                         .row_pitch = plan->pitch,
                                         .scales = usw_workspace_buffer(detector->workspace, plan->scales),
                                         .compressed = true};
        USW_TRY(usw_channeliser_detect(detector->channeliser, detector->held[slot], (int64_t)count, &target));
    }
    detector->filled += samples;
    /* Asking for the block past the last tells the feed that the pass was whole. */
    return detector->filled >= detector->nsamples ? load_block(detector, &samples) : USW_OK;
}

usw_status usw_detector_start(usw_detector *detector, const size_t *wanted, size_t count)
{
    const usw_detector_plan *plan = detector->plan;
    detector->position = 0;
    for (detector->slot = 0; plan->stored > 0 && (size_t)detector->slot < detector->nheld; detector->slot++)
        if (detector->held[detector->slot] == wanted[0])
            return USW_OK;
    detector->slot = 0;
    detector->nheld = (size_t)usw_min(slots_of(plan), (int64_t)count);
    memcpy(detector->held, wanted, detector->nheld * sizeof *wanted);
    detector->passes++;
    USW_TRY(begin_pass(detector));
    if (plan->stored == 0)
        return USW_OK;
    while (detector->filled < plan->nsamples) {
        USW_TRY(
            usw_progress_show(detector->progress, 0.5 * (double)detector->filled / (double)plan->nsamples));
        USW_TRY(fill_block(detector));
    }
    detector->progress->from = (detector->progress->from + detector->progress->to) / 2;
    return USW_OK;
}

static usw_status widen(const usw_detector *detector, int64_t slot, const usw_planes *planes,
                        const usw_clean_apply *clean)
{
    const usw_detector_plan *plan = detector->plan;
    usw_device *device = detector->workspace->device;
    const int64_t end = planes->first + planes->count;
    USW_TRY(usw_device_stage(device, "widen", 5 * (double)(planes->rows * planes->count), 0));
    for (int64_t first = planes->first, count; first < end; first += count) { /* twice where the ring wraps */
        count = usw_min(end - first, plan->length - first % plan->length);
        usw_widen_args args = {
            bytes_at(detector, slot, first),
            plan->pitch,
            (usw_planes){planes->data + (first - planes->first), planes->rows, planes->pitch, first, count},
            (float)detector->level + LIFT - 0.5F,
            (float)(1 / detector->sigma),
            *clean};
        args.clean.block.first += first - planes->first;
        if (clean->common)
            args.clean.common += first - planes->first;
        USW_TRY(device->ops->widen->run(device, &args));
    }
    return USW_OK;
}

usw_status usw_detector_fetch(usw_detector *detector, usw_planes *block)
{
    const usw_detector_plan *plan = detector->plan;
    const int64_t first = detector->position;
    while (detector->filled < usw_min(first + plan->block, detector->nsamples))
        USW_TRY(fill_block(detector));
    const int64_t count = usw_min(plan->block, detector->nsamples - first);
    *block = (usw_planes){block->data, plan->chirp.rows, block->pitch, first, count};
    detector->position += count;
    return USW_OK;
}

usw_status usw_detector_fill(usw_detector *detector, const usw_planes *block, const usw_clean_apply *clean)
{
    return widen(detector, detector->slot, block, clean);
}

usw_status usw_detector_next(usw_detector *detector, usw_planes *blocks, int64_t lanes)
{
    USW_TRY(usw_detector_fetch(detector, blocks));
    for (int64_t lane = 0; lane < lanes; lane++) {
        blocks[lane] =
            (usw_planes){blocks[lane].data, blocks->rows, blocks[lane].pitch, blocks->first, blocks->count};
        USW_TRY(widen(detector, detector->slot + lane, &blocks[lane], &(usw_clean_apply){0}));
    }
    return USW_OK;
}

usw_status usw_detector_report(usw_detector *detector, usw_run_report *report)
{
    report->passes = detector->passes;
    report->missing_samples = usw_observation_missing(detector->observation);
    return usw_channeliser_finish_verify(detector->channeliser, report);
}
