/* From a case to the command lines that make its input and run it. */
#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "bench.h"

enum { QUICK_TRIALS = 8, QUICK_SHARE_OF_CHANNELS = 8, NEARBY_DM = 100 };

/* The table's flags are short and paths are bounded, so a line never fills. */
__attribute__((format(printf, 2, 3))) static void add(bench_line *line, const char *format, ...)
{
    char *word = line->words[line->count++] = line->text + line->used;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(word, sizeof line->text - line->used, format, arguments);
    va_end(arguments);
    line->used += strlen(word) + 1;
}

static void add_flags(bench_line *line, const char *flags)
{
    while (*flags) {
        const size_t length = strcspn(flags, " ");
        add(line, "%.*s", (int)length, flags);
        flags += length + (flags[length] == ' ');
    }
}

void bench_paths_for(const bench_setup *setup, const bench_input *input, bench_paths *paths)
{
    snprintf(paths->input, sizeof paths->input, "%s/%s/L1%s", setup->folder, input->name,
             input->voltages ? "_SAP000_B000_S0_P000_bf.h5" : ".fil");
    snprintf(paths->output, sizeof paths->output, "%s/out", setup->folder);
}

int64_t bench_samples(const bench_setup *setup, const bench_input *input)
{
    return llround(fmax(setup->quick ? 0 : (double)input->nsamples * setup->scale, (double)input->shortest));
}

static void add_beam(bench_line *line, const bench_beam *beam, const bench_sky *sky, int64_t nchans)
{
    add(line, "--fch1=%g", beam->top);
    add(line, "--bandwidth=%g", beam->band);
    add(line, "--tsamp=%g", beam->tsamp);
    if (beam->dm_low > 0)
        add(line, "--refdm=%g", (beam->dm_low + beam->dm_high) / 2);
    for (const usw_sim_pulsar *p = sky->pulsars; p < sky->pulsars + sky->npulsars; p++)
        add(line, "--pulsar=%.12g,%g,%g,%g,%g", p->period_s, p->dm, p->duty, p->snr, p->acceleration_m_s2);
    for (const usw_sim_source *b = sky->bursts; b < sky->bursts + BENCH_BURSTS; b++)
        add(line, "--burst=%g,%g,%g,%g,%g,%g", b->time_s, b->dm, b->width_s, b->snr, b->low_mhz, b->high_mhz);
    for (const usw_sim_source *t = sky->tones; t < sky->tones + BENCH_TONES; t++)
        add(line, "--tone=%g,%.3g,%g,%g", 1 / t->period_s, t->snr, t->low_mhz, t->high_mhz);
    add_flags(line, "--tone=50,60 --red-noise=1");
    add(line, "--spikes=%.0f", floor(sky->seconds / 10));
    add(line, "--bursty-channels=%" PRId64, nchans / 25);
}

void bench_simulate_line(const bench_setup *setup, const bench_input *input, bench_line *line)
{
    /* Wider channels would smear away the fast tones of a beam that has a DM taken out. */
    const bool fewer = setup->quick && !(input->beam && input->beam->dm_low > 0);
    const int64_t nchans = input->nchans / (fewer ? QUICK_SHARE_OF_CHANNELS : 1);
    *line = (bench_line){0};
    add_flags(line, input->voltages ? "unsweep simulate --voltages --quiet" : "unsweep simulate --quiet");
    add_flags(line, input->flags);
    add(line, "--nchans=%" PRId64, nchans);
    add(line, "--nsamples=%" PRId64, bench_samples(setup, input));
    if (input->beam) {
        const bench_sky sky = bench_sky_of(setup, input);
        add_beam(line, input->beam, &sky, nchans);
    }
    if (input->period_s > 0)
        add(line, "--pulsar=%g,%g,0.05,%g", input->period_s, input->dm, setup->snr);
    add(line, "--output=%s/%s/L1%s", setup->folder, input->name, input->voltages ? "" : ".fil");
}

bench_case bench_sized(const bench_setup *setup, const bench_case *job)
{
    bench_case sized = *job;
    if (setup->quick && job->ndm > QUICK_TRIALS) {
        sized.ndm = QUICK_TRIALS;
        sized.first_dm = fmax(job->first_dm, job->input->dm - job->dm_step * QUICK_TRIALS / 2);
    }
    return sized;
}

static void add_range(bench_line *line, bench_sky sky, int traits)
{
    add(line, "--dm=%g:%g", sky.dm_low, traits & BENCH_NEARBY ? fmin(sky.dm_high, NEARBY_DM) : sky.dm_high);
}

void bench_job_line(const bench_setup *setup, const bench_case *job, usw_path path, bench_line *line)
{
    static const char *const commands[] = {"coherent", "dedisperse", "search"};
    bench_paths paths;
    bench_paths_for(setup, job->input, &paths);
    *line = (bench_line){0};
    add(line, "unsweep");
    add(line, "%s", commands[job->job]);
    add(line, "%s", paths.input);
    if (job->job == BENCH_COHERENT)
        add(line, "-d%g,%g,%" PRId64, job->first_dm, job->dm_step, job->ndm);
    else if (job->input->beam)
        add_range(line, bench_sky_of(setup, job->input), job->traits);
    else
        add(line, "--dm=%g:%g:%g", job->first_dm, job->first_dm + (double)(job->ndm - 1) * job->dm_step,
            job->dm_step);
    if (setup->device && !strstr(job->flags, "--device"))
        add(line, "--device=%s", setup->device);
    if (path != USW_PATH_TUNED)
        add(line, "--path=%s", usw_path_name(path));
    add_flags(line, job->flags);
    if (job->job == BENCH_SEARCH || job->traits & BENCH_WRITES)
        add(line, "--output=%s/result", paths.output);
    else
        add(line, "--output=/dev/null");
    add(line, "--quiet");
}
