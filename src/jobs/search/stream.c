/* The pass for the methods that take a stream of channels. */
#include "base/alloc.h"
#include "jobs/search/steps.h"
#include "report/report.h"

typedef struct {
    const usw_search_run *run;
    usw_pass pass;
    size_t *edges;
    usw_planes *blocks;
    void *states[USW_METHODS];
    int64_t samples;
    bool unheard; /* the caller wants no more live rows */
} stream;

static const usw_stream_method *method_of(const stream *self, int index)
{
    return usw_methods[index]->wanted(&self->run->record->options) ? usw_methods[index]->stream : NULL;
}

static usw_status report_live(void *context, const usw_pulse *pulse)
{
    stream *self = context;
    const usw_search_run *run = self->run;
    if (self->unheard)
        return USW_OK;
    usw_pulse row = *pulse;
    row.time_s += row.dm * run->record->trials.lead_per_dm;
    char *line;
    USW_TRY(usw_pulse_json(&row, ++run->outcome->live_rows, &run->record->trials.header, &line));
    self->unheard = !run->output->live(run->output->user, &row, line);
    free(line);
    return USW_OK;
}

static usw_status begin(stream *self, size_t first)
{
    const usw_search_run *run = self->run;
    const usw_trials *trials = &run->record->trials;
    const int64_t most = run->plan->lanes;
    USW_TRY(USW_NEW(self->edges, most + 1));
    USW_TRY(USW_NEW(self->blocks, most));
    self->pass = (usw_pass){.workspace = run->job->workspace,
                            .clean = usw_channels_clean_options(run->channels),
                            .edges = self->edges,
                            .live = run->output && run->output->live ? report_live : NULL,
                            .context = self};
    for (self->edges[0] = first; self->pass.lanes < most && first < trials->first + trials->count;)
        self->edges[++self->pass.lanes] = first = usw_trials_group_end(trials, first);
    for (int i = 0; i < USW_METHODS; i++) {
        self->pass.hits = usw_record_hits(run->record, i);
        if (method_of(self, i))
            USW_TRY(method_of(self, i)->begin(&run->plan->streams[i], &self->pass, &self->states[i]));
    }
    return usw_search_start_reading(run, (usw_trial_range){self->edges[0], trials->first + trials->count});
}

static usw_status read_blocks(stream *self)
{
    int first = 0;
    while (first + 1 < USW_METHODS && !self->states[first])
        first++;
    for (int64_t lane = 0; lane < self->pass.lanes; lane++)
        self->blocks[lane] = method_of(self, first)->inlet(self->states[first], lane);
    if (self->unheard)
        return usw_fail(USW_CANCELLED, "the live rows are no longer being read");
    return usw_channels_next_raw(self->run->channels, self->blocks, self->pass.lanes);
}

/* A search that is nothing but this pass has whole results for as much as it has read. */
static usw_status stop_early(stream *self, usw_status status)
{
    const usw_search_run *run = self->run;
    const usw_trials *trials = &run->record->trials;
    const bool everything = !run->plan->series_wanted && run->record->options.inject == 0 &&
                            self->edges[0] == 0 && self->edges[self->pass.lanes] == trials->dms.count;
    if (!everything || !run->output->keep_partial || self->samples == 0 || status == USW_ERROR_MEMORY)
        return status;
    usw_failure_keep(&run->outcome->stopped, status);
    usw_record_warn(run->record, run->job->options.message, run->job->options.user,
                    "the search stopped early, and these results are for the first %.3f s",
                    (double)self->samples * trials->header.tsamp);
    return USW_OK;
}

static usw_status run_pass(stream *self)
{
    usw_record *record = self->run->record;
    usw_status status;
    while ((status = read_blocks(self)) == USW_OK && self->blocks->count > 0) {
        for (int i = 0; i < USW_METHODS; i++)
            if (self->states[i])
                USW_TRY(method_of(self, i)->push(self->states[i], self->blocks));
        self->samples += self->blocks->count;
    }
    if (status != USW_OK)
        USW_TRY(stop_early(self, status));
    record->trials.header.nsamples = self->samples;
    /* The report has room for one mask. That of the whole series comes first, and then that of the first
     * lane. */
    const bool reported = self->run->plan->channels.cleaned || self->run->outcome->masked;
    self->run->outcome->masked = true;
    for (int i = 0; i < USW_METHODS; i++)
        if (self->states[i])
            USW_TRY(method_of(self, i)->finish(self->states[i], reported ? NULL : &record->results.mask));
    return USW_OK;
}

usw_status usw_search_stream(const usw_search_run *run, size_t first, double per_second, size_t *end)
{
    stream self = {.run = run};
    usw_status status = begin(&self, first);
    if (status == USW_OK) {
        *end = self.edges[self.pass.lanes];
        usw_progress_step(run->progress, per_second * usw_estimate_stream(run->plan, run->job->device,
                                                                          (usw_trial_range){first, *end}));
        status = run_pass(&self);
    }
    for (int i = 0; i < USW_METHODS; i++)
        if (self.states[i])
            method_of(&self, i)->destroy(self.states[i]);
    free(self.edges);
    free(self.blocks);
    return status;
}
