#include "pulses/finder.h"

#include <string.h>

#include "base/alloc.h"
#include "dedisperse/kernels/dedisperse.h"

static const usw_header *header_of(const usw_pulse_finder *self)
{
    return &self->plan->layout.trials->header;
}

/* The device's list has the tasks of one step after those of another. */
static const usw_pulse_task *tasks_of(const usw_pulse_finder *self, int step)
{
    const usw_pulse_task *tasks = self->arrays.tasks;
    for (int before = 0; before < step; before++)
        tasks += self->tree.ntasks[before];
    return tasks;
}

static usw_status upload(usw_pulse_finder *self)
{
    usw_tree *tree = &self->tree;
    const usw_lane_arrays *arrays = &self->arrays;
    USW_TRY(usw_device_copy(self->device, arrays->device_levels, arrays->levels,
                            (size_t)self->plan->layout.nlevels * sizeof *arrays->levels));
    USW_TRY(usw_device_copy(self->device, arrays->rows, tree->rows, tree->nrows * sizeof *tree->rows));
    USW_TRY(usw_device_copy(self->device, arrays->terms, tree->terms, tree->nterms * sizeof *tree->terms));
    free(tree->terms);
    tree->terms = NULL;
    for (int step = 0; step < USW_TREE_STEPS; step++)
        if (tree->ntasks[step] > 0)
            USW_TRY(usw_device_copy(self->device, (void *)tasks_of(self, step), tree->tasks[step],
                                    tree->ntasks[step] * sizeof(usw_pulse_task)));
    const usw_device_ops *ops = self->device->ops->device;
    self->args.nslots = tree->slots;
    USW_TRY(ops->zero(self->device, self->shared.slots,
                      (size_t)(tree->slots * self->args.rounds) * sizeof *self->shared.slots));
    return ops->zero(self->device, arrays->levels[0].ring, arrays->ring_bytes);
}

static void find_band_edges(usw_pulse_finder *self)
{
    const usw_header *header = header_of(self);
    for (int band = 0; band < self->plan->layout.nbands; band++) {
        const usw_pulse_stretch stretch = usw_pulse_band_stretch(&self->plan->layout, band);
        usw_pulse_edges(header, stretch.first, stretch.end, &self->low_mhz[band], &self->high_mhz[band]);
    }
}

usw_status usw_pulse_finder_open(usw_pulse_finder *self, const usw_pulse_plan *plan, const usw_pass *pass,
                                 int64_t lane, size_t first, size_t end)
{
    const usw_trials *trials = plan->layout.trials;
    *self = (usw_pulse_finder){.plan = plan,
                               .device = pass->workspace->device,
                               .arrays = usw_lane_arrays_of(plan, pass->workspace, lane),
                               .shared = usw_shared_arrays_of(plan, pass->workspace)};
    self->args = (usw_boxcar_args){.levels = self->arrays.device_levels,
                                   .rows = self->arrays.rows,
                                   .terms = self->arrays.terms,
                                   .round = plan->layout.round,
                                   .rounds = plan->layout.rounds,
                                   .scratch = self->shared.scratch,
                                   .promising = self->shared.promising,
                                   .slots = self->shared.slots,
                                   .hits = self->shared.hits,
                                   .nhits = self->shared.counters};
    if (plan->inlet)
        self->inlet = (float *)usw_workspace_buffer(pass->workspace, plan->inlet) +
                      lane * trials->header.nchans * plan->block;
    find_band_edges(self);
    USW_TRY(usw_running_create(&self->arrays.cleaner, &trials->header, pass->clean,
                               trials->dms.trials[trials->dms.count - 1].dm, self->device, &self->cleaner));
    USW_TRY(usw_tree_build(&plan->layout, first, end, &plan->room, &self->tree));
    return upload(self);
}

void usw_pulse_finder_close(usw_pulse_finder *self)
{
    usw_running_destroy(self->cleaner);
    usw_tree_free(&self->tree);
    free(self->hits);
    *self = (usw_pulse_finder){0};
}

/* The round that begins at sample `first`, where it waits to be cleaned. */
static usw_planes round_at(const usw_pulse_finder *self, int64_t first)
{
    const usw_planes *ring = &self->arrays.waiting;
    return (usw_planes){ring->data + first % ring->count, ring->rows, ring->pitch, first,
                        usw_clamp(self->received - first, 0, self->args.round)};
}

usw_planes usw_pulse_finder_inlet(const usw_pulse_finder *self)
{
    return self->inlet ? (usw_planes){.data = self->inlet, .pitch = self->plan->block}
                       : round_at(self, self->received);
}

usw_status usw_pulse_finder_take(usw_pulse_finder *self, const usw_planes *piece)
{
    const int64_t within = self->received % self->args.round, first = self->received - within;
    if (piece->count > 0 && self->inlet) {
        const usw_planes round = round_at(self, first);
        const usw_append_args args = {
            *piece, {round.data + within, round.pitch, 0}, self->plan->layout.averaged};
        USW_TRY(usw_device_stage(self->device, "keep channels", 8 * (double)(piece->rows * piece->count), 0));
        USW_TRY(self->device->ops->dedisperse->append(self->device, &args));
    }
    self->received += piece->count / self->plan->layout.averaged;
    const usw_planes round = round_at(self, first);
    const bool complete = piece->count > 0 ? round.count == self->args.round : round.count > 0;
    return complete ? usw_running_measure(self->cleaner, &round) : USW_OK;
}

/* Rows reach back into earlier rounds, so a round in which no channel is of use changes nothing. */
static void count_channels(usw_pulse_finder *self, const usw_running_summary *summaries)
{
    const usw_pulse_layout *layout = &self->plan->layout;
    float before[USW_PULSE_LEAVES + 1] = {0}, skewness = 0;
    for (int leaf = 0; leaf < layout->leaves; leaf++) {
        const int64_t end = usw_pulse_edge(layout, leaf + 1, layout->leaves);
        before[leaf + 1] = before[leaf];
        for (int64_t c = usw_pulse_edge(layout, leaf, layout->leaves); c < end; c++) {
            before[leaf + 1] += summaries[c].usable ? 1.0F : 0.0F;
            skewness += summaries[c].usable ? summaries[c].skewness : 0;
        }
    }
    const double usable = before[layout->leaves];
    if (usable == 0)
        return;
    self->skewness += skewness / usable / sqrt(usable);
    self->rounds++;
    for (int band = 0; band < layout->nbands; band++) {
        const usw_pulse_span span = usw_pulse_span_of(layout->leaves, band);
        self->sigmas[band] = sqrtf(before[span.first + span.leaves] - before[span.first]);
    }
}

usw_status usw_pulse_finder_clean(usw_pulse_finder *self)
{
    for (int64_t first = 0; self->cleaned == 0 && first < self->received; first += self->args.round) {
        const usw_planes ahead = round_at(self, first);
        USW_TRY(usw_running_preview(self->cleaner, &ahead));
    }
    const usw_planes round = round_at(self, self->cleaned);
    const usw_pulse_layout *layout = &self->plan->layout;
    self->args.cleaned = self->cleaned += layout->round;
    usw_halve_args args = {0};
    USW_TRY(usw_running_decide(self->cleaner, &round, &args.clean));
    for (int i = 0; i < layout->nlevels; i++) {
        const usw_pulse_level *level = &self->arrays.levels[i];
        args.levels[i] =
            (usw_fresh_samples){level->ring, level->length, (int32_t)((round.first >> i) % level->length),
                                usw_pulse_fresh(self->cleaned, layout->round, i)};
        args.nlevels += args.levels[i].fresh > 0;
    }
    const double values = (double)(round.rows * layout->round);
    USW_TRY(usw_device_stage(self->device, "halve channels", 8 * values, 7 * values));
    return self->device->ops->pulses->halve(self->device, &args);
}

static usw_status settle(usw_pulse_finder *self)
{
    _Static_assert((int)USW_MOST_ROUNDS <= (int)USW_MOST_UNSETTLED,
                   "the cleaner must keep a search's rounds");
    const usw_running_summary *summaries;
    int rounds;
    USW_TRY(usw_running_settle(self->cleaner, &summaries, &rounds));
    for (int i = 0; i < self->args.rounds; i++) {
        if (i < rounds)
            count_channels(self, summaries + i * header_of(self)->nchans);
        memcpy(self->args.sigmas[i], self->sigmas, sizeof self->sigmas);
        self->searched_skewness[i] = self->skewness / fmax(self->rounds, 1);
    }
    return USW_OK;
}

static usw_status run_step(usw_pulse_finder *self, const usw_tree_batch *batch, int step)
{
    static const char *const stages[] = {"sum groups", "sum leaves", "search bands"};
    usw_boxcar_args *args = &self->args;
    if (batch->count[step] == 0)
        return USW_OK;
    args->tasks = tasks_of(self, step) + batch->first[step];
    args->ntasks = batch->count[step];
    args->of_channels = step == USW_OF_GROUPS || self->plan->layout.groups == 0;
    args->margin = USW_LEAF_MARGIN + (step == USW_OF_GROUPS ? USW_GROUP_MARGIN : 0);
    args->extra = usw_tree_extra(step);
    const double moved =
        (step == USW_OF_BANDS ? 0 : batch->sums[step]) + (step > 0 ? batch->sums[step - 1] : 0);
    USW_TRY(usw_device_stage(self->device, stages[step], sizeof(float) * moved,
                             batch->terms[step] + (step == USW_OF_BANDS ? 8 * batch->sums[step] : 0)));
    const usw_pulses_ops *ops = self->device->ops->pulses;
    return (step == USW_OF_BANDS ? ops->search : ops->sum)(self->device, args);
}

usw_status usw_pulse_finder_search(usw_pulse_finder *self, double threshold)
{
    usw_device *device = self->device;
    usw_boxcar_args *args = &self->args;
    USW_TRY(settle(self));
    self->searched = self->cleaned;
    args->threshold = (float)threshold;
    USW_TRY(device->ops->device->zero(device, self->shared.counters,
                                      (1 + self->tree.nbatches) * sizeof(int32_t)));
    for (size_t i = 0; i < self->tree.nbatches; i++) {
        args->npromising = self->shared.counters + 1 + i;
        for (int step = 0; step < USW_TREE_STEPS; step++)
            USW_TRY(run_step(self, &self->tree.batches[i], step));
    }
    USW_TRY(device->ops->pulses->collect(device, args));
    return usw_device_stage(device, NULL, 0, 0);
}

static usw_pulse_hit hit_of(const usw_pulse_finder *self, usw_boxcar_hit hit)
{
    const usw_pulse_layout *layout = &self->plan->layout;
    const uint32_t index = (uint32_t)hit.key >> 7, bits = (uint32_t)(hit.key >> 32);
    const usw_pulse_row *row = &self->tree.rows[index];
    const int64_t round = self->fetched - (layout->rounds - hit.slot / self->tree.slots) * layout->round;
    const int64_t first = (round >> row->level) - self->arrays.levels[row->level].ahead;
    const int64_t start =
        first + (hit.slot % self->tree.slots - row->place) * USW_PULSE_SLOT + (int64_t)(hit.key >> 3 & 15);
    const double width = usw_boxcar_width((int)(hit.key & 7)), dm = self->tree.dms[index];
    const double centre = ldexp((double)start + width / 2, row->level) - 0.5 - dm * layout->sweep;
    float snr;
    memcpy(&snr, &bits, sizeof snr);
    const double tsamp = header_of(self)->tsamp;
    return (usw_pulse_hit){dm,
                           layout->trials->start_s + centre * tsamp,
                           ldexp(width, row->level) * tsamp,
                           snr,
                           self->low_mhz[row->band],
                           self->high_mhz[row->band]};
}

usw_status usw_pulse_finder_fetch(usw_pulse_finder *self)
{
    int32_t found;
    USW_TRY(usw_device_copy(self->device, &found, self->args.nhits, sizeof found));
    self->nhits = (size_t)found;
    self->fetched = self->searched;
    memcpy(self->fetched_skewness, self->searched_skewness, sizeof self->fetched_skewness);
    if (found == 0)
        return USW_OK;
    USW_TRY(usw_reserve(&self->hits, &self->hits_capacity, self->nhits, sizeof *self->hits));
    return usw_device_copy(self->device, self->hits, self->args.hits, self->nhits * sizeof *self->hits);
}

usw_status usw_pulse_finder_hits(const usw_pulse_finder *self, int round, usw_pulse_tally *events)
{
    for (size_t i = 0; i < self->nhits; i++) {
        if (self->hits[i].slot / self->tree.slots != round)
            continue;
        USW_TRY(usw_reserve(&events->events, &events->events_capacity, events->nevents + 1,
                            sizeof *events->events));
        events->events[events->nevents++] =
            (usw_pulse_event){.found = hit_of(self, self->hits[i]), .members = 1};
    }
    return USW_OK;
}
