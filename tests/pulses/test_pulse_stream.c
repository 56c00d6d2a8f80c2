/* The pulse search from channels to rows, against boxcars summed in double precision. */
#include "support/check.h"

#include <stdlib.h>
#include <string.h>

#include "astro/dispersion.h"
#include "base/random.h"
#include "unsweep/unsweep.h"

#define TSAMP 2e-3
#define TOP 800.0
#define BANDWIDTH 200.0

typedef struct {
    double dm, time_s, fwhm, snr;
    double from, to; /* shares of the band, from the top */
} burst;

typedef struct {
    usw_header header;
    float *samples; /* [time][channel] */
} sky;

static sky noise(int64_t nchans, int64_t nsamples, uint64_t seed)
{
    double *freqs = scratch_memory((size_t)nchans, sizeof *freqs);
    for (int64_t c = 0; c < nchans; c++)
        freqs[c] = TOP - BANDWIDTH * (double)c / (double)nchans;
    sky made = {{.kind = USW_INTENSITY,
                 .tsamp = TSAMP,
                 .nsamples = nsamples,
                 .nchans = nchans,
                 .npol = 1,
                 .nbits = 32,
                 .freqs = freqs,
                 .foff = -BANDWIDTH / (double)nchans},
                scratch_memory((size_t)(nchans * nsamples), sizeof(float))};
    usw_random random = {seed};
    for (int64_t i = 0; i < nchans * nsamples; i++)
        made.samples[i] = 10 + (float)usw_random_normal(&random);
    return made;
}

static void add(sky *to, burst b)
{
    const int64_t nchans = to->header.nchans, first = llrint(b.from * (double)nchans),
                  end = llrint(b.to * (double)nchans);
    const double sigma = b.fwhm / 2.355 / TSAMP,
                 height = b.snr / sqrt((double)(end - first) * sigma * sqrt(M_PI));
    for (int64_t c = first; c < end; c++) {
        const double centre = (b.time_s + usw_delay(b.dm, to->header.freqs[c], TOP)) / TSAMP;
        for (int64_t t = usw_max(llrint(centre - 6 * sigma), 0);
             t < usw_min(llrint(centre + 6 * sigma) + 1, to->header.nsamples); t++)
            to->samples[t * nchans + c] += (float)(height * exp(-0.5 * pow(((double)t - centre) / sigma, 2)));
    }
}

/* The S/N of a row's own boxcar, in its own channels. */
static double reference_snr(const sky *in, const usw_pulse *row)
{
    const int64_t width = llrint(row->width_s / TSAMP);
    double sum = 0, count = 0;
    for (int64_t c = 0; c < in->header.nchans; c++) {
        const double freq = in->header.freqs[c];
        const int64_t first =
            llrint((row->time_s + usw_delay(row->dm, freq, TOP)) / TSAMP - (double)(width - 1) / 2);
        for (int64_t t = first; t < first + width && freq > row->freq_lo_mhz && freq < row->freq_hi_mhz;
             t++) {
            assert_true(t >= -1 && t <= in->header.nsamples);
            sum += in->samples[usw_clamp(t, 0, in->header.nsamples - 1) * in->header.nchans + c] - 10.0;
            count++;
        }
    }
    return sum / sqrt(count);
}

static usw_search_options pulses_up_to(double dm)
{
    usw_search_options options;
    usw_search_options_init(&options);
    options.periodic = false;
    options.dm_high = dm;
    options.max_width = 0.15;
    return options;
}

static usw_results search(const sky *in, const usw_search_options *options, const usw_run_options *run)
{
    usw_observation *observation;
    usw_results results;
    assert_ok(usw_observation_borrow(&in->header, in->samples, &observation));
    assert_ok(usw_search(observation, options, run, NULL, &results));
    usw_observation_close(observation);
    return results;
}

/* As the refusal of a smaller limit gives it, in KiB. */
static size_t least_memory(const sky *in, const usw_search_options *options, usw_run_options run)
{
    usw_observation *observation;
    run.memory_limit = 1;
    assert_ok(usw_observation_borrow(&in->header, in->samples, &observation));
    assert_fails(usw_search(observation, options, &run, NULL, NULL), USW_ERROR_MEMORY, "smallest");
    const size_t least = strtoul(strrchr(usw_error_message(), ' '), NULL, 10) << 10;
    usw_observation_close(observation);
    return least;
}

static size_t significant(const usw_results *results)
{
    size_t count = 0;
    while (count < results->npulses && !results->pulses[count].flag_kind &&
           results->pulses[count].false_alarms < 1e-3)
        count++;
    return count;
}

static const usw_pulse *row_of(const usw_results *results, const burst *b)
{
    const double freq = TOP - BANDWIDTH * (b->from + b->to) / 2;
    for (const usw_pulse *row = results->pulses; row < results->pulses + significant(results); row++)
        if (fabs(row->time_s + usw_delay(row->dm - b->dm, freq, TOP) - b->time_s) < b->fwhm)
            return row;
    fail_msg("no row for the burst at %g s", b->time_s);
    return NULL;
}

static const burst bursts[] = {
    {50, -0.1, 0.006, 30, 0, 1}, /* its sweep begins before the data */
    {40, 1.02, 0.004, 25, 0, 1}, {60, 2, 0.008, 25, 0.3, 0.45},
    {30, 3.07, 0.08, 30, 0, 1},  {55, 4, 0.004, 2000, 0.5, 1},
    {45, 5, 0.004, 20, 0, 1},    {45, 5.03, 0.004, 15, 0, 1}, /* a few widths apart */
    {50, 6.05, 0.006, 30, 0, 1},                              /* and ends after them */
};

/* With leaves made of groups, and straight from the channels. */
static void each_burst_is_one_row_of_the_right_strength(void **state)
{
    const usw_run_options run = test_options(state);
    const usw_search_options options = pulses_up_to(70);
    for (int64_t nchans = 300; nchans >= 70; nchans -= 230) {
        sky in = noise(nchans, 3100, 1);
        for (size_t i = 0; i < USW_COUNT(bursts); i++)
            add(&in, bursts[i]);
        usw_results results = search(&in, &options, &run);
        assert_int_equal(significant(&results), USW_COUNT(bursts));
        for (const burst *b = bursts; b < bursts + USW_COUNT(bursts); b++) {
            const usw_pulse *row = row_of(&results, b);
            assert_near(row->snr / reference_snr(&in, row), 1, 0.15);
            assert_below(b == bursts || b->time_s > 6 ? 0.45 * b->snr : 0.8 * b->snr, row->snr);
            if (b > bursts && b->time_s < 6)
                assert_near((row->freq_hi_mhz - row->freq_lo_mhz) / BANDWIDTH / (b->to - b->from), 1, 0.25);
        }
        assert_int_equal(results.run.passes, 1);
        usw_results_free(&results);
    }
}

/* A diode whose step differs between channels, spikes, a bursty channel and a stretch of louder noise. */
static sky dirty_sky(int64_t nchans, int64_t nsamples)
{
    sky in = noise(nchans, nsamples, 2);
    for (int64_t t = 0; t < nsamples; t++)
        for (int64_t c = 0; c < nchans; c++) {
            float *sample = &in.samples[t * nchans + c];
            *sample = t > nsamples / 2 && t < nsamples * 3 / 5 ? 10 + 2.5F * (*sample - 10) : *sample;
            *sample += (t % 150 < 60 ? 0.3F + (float)(c * 7 % 10) / 8 : 0) + (t % 700 == 350 ? 20.0F : 0);
            *sample += c == 20 && t % 900 < 150 ? 4.0F : 0;
        }
    return in;
}

/* Few samples and DMs, for the emulator's sake, but enough channels for all three steps of the tree. */
static void neither_the_device_nor_the_memory_changes_a_row(void **state)
{
    sky in = dirty_sky(260, 1100);
    add(&in, (burst){20, 0.9, 0.006, 16, 0.2, 0.5});
    usw_search_options options = pulses_up_to(21);
    options.dm_low = 19;
    options.max_width = 0.02;
    options.refine = 1;
    options.cutouts = true;
    options.min_snr = 8;
    usw_run_options run = test_options(state), on_cpu = run;
    on_cpu.device = USW_DEVICE_CPU;
    usw_results want = search(&in, &options, &on_cpu);
    run.memory_limit = want.run.planned_bytes - 1;
    usw_results got = search(&in, &options, &run);
    assert_true(significant(&want) == 1 && got.npulses == want.npulses && want.mask.spikes > 0);
    assert_near(got.pulses->time_s, want.pulses->time_s, 1e-9);
    assert_near(got.pulses->snr / want.pulses->snr, 1, 1e-3);
    assert_near(log(got.pulses->false_alarms) / log(want.pulses->false_alarms), 1, 1e-3);
    assert_near(got.mask.masked_share, want.mask.masked_share, 1e-9);
    const usw_image *one = &got.pulses->cutout_dm_time, *other = &want.pulses->cutout_dm_time;
    for (int64_t i = 0; i < other->rows * other->columns; i++)
        assert_near(one->values[i], other->values[i], 1e-2);
    usw_results_free(&got);
    usw_results_free(&want);
}

/* Memory decides how many rounds are searched at once, and a GPU adds them two at a time. The list goes far
 * enough into the noise for every round and every level to have rows. */
static void every_round_gives_the_same_rows_however_many_are_searched_at_once(void **state)
{
    sky in = noise(8, 3300, 3);
    usw_search_options options = pulses_up_to(10);
    options.max_width = 0.5;
    options.refine = 0;
    options.min_snr = 4;
    for (int i = 0; i < 12; i++)
        add(&in, (burst){6, 0.3 + 0.53 * i, 0.003 * pow(1.4, i), 9, 0, 1});
    usw_run_options run = test_options(state), least = run;
    least.device = USW_DEVICE_CPU;
    least.memory_limit = least_memory(&in, &options, least);
    usw_results want = search(&in, &options, &least);
    options.periodic = true; /* which gives a GPU its most rounds */
    options.min_period = 1;
    options.harmonics = 1;
    options.fold = 0;
    usw_results got = search(&in, &options, &run);
    assert_true(want.run.planned_bytes < got.run.planned_bytes);
    assert_int_equal(got.npulses, want.npulses);
    assert_in_range(want.npulses, 10, 100);
    for (size_t i = 0; i < want.npulses; i++) {
        assert_near(got.pulses[i].time_s, want.pulses[i].time_s, 1e-9);
        assert_near(got.pulses[i].snr, want.pulses[i].snr, run.device == USW_DEVICE_CPU ? 0 : 0.02);
    }
    usw_results_free(&got);
    usw_results_free(&want);
}

static void interference_neither_hides_nor_makes_a_burst(void **state)
{
    sky in = dirty_sky(64, 4000);
    const burst b = {40, 6, 0.006, 20, 0, 1};
    add(&in, b);
    const usw_run_options run = test_options(state);
    const usw_search_options options = pulses_up_to(60);
    usw_results results = search(&in, &options, &run);
    assert_int_equal(significant(&results), 1);
    assert_below(14, row_of(&results, &b)->snr);
    assert_in_range(results.mask.spikes, 6, 24);
    assert_below(results.mask.masked_share, 0.02);
    usw_results_free(&results);
}

/* The only significant row of data with one burst in it. */
static usw_pulse only_row(void **state, const sky *in, const burst *b)
{
    const usw_run_options run = test_options(state);
    usw_search_options options = pulses_up_to(60);
    options.dm_low = 5;
    usw_results results = search(in, &options, &run);
    assert_int_equal(significant(&results), 1);
    const usw_pulse row = *row_of(&results, b);
    usw_results_free(&results);
    return row;
}

static void moments_of_loud_noise_and_wild_samples_are_not_bursts(void **state)
{
    sky in = noise(64, 4000, 4);
    for (int64_t t = 200; t < 3000; t++)
        for (int64_t c = t / 100; t % 200 < 12 && c < t / 100 + 24; c++)
            in.samples[t * 64 + c] = 10 + 6 * (in.samples[t * 64 + c] - 10);
    for (int64_t t = 3100; t < 3400; t += 50) /* each pair lies on the sweep of about DM 50 */
        for (int64_t i = 0; i < 2; i++)
            in.samples[(t + 2 * i) * 64 + 50 + i] += 25;
    const burst b = {40, 7.2, 0.006, 15, 0, 1};
    add(&in, b);
    assert_below(12, only_row(state, &in, &b).snr);
}

/* A channel is raised for 20 ms. */
static void flare(sky *in, int64_t channel, double time_s, float height)
{
    for (int64_t t = llrint(time_s / TSAMP); t < llrint((time_s + 0.02) / TSAMP); t++)
        in->samples[t * in->header.nchans + channel] += height;
}

/* Each pair of flares could be a burst of its own, so cleaning leaves it. */
static void a_burst_that_crosses_a_brighter_flare_keeps_its_row(void **state)
{
    for (int64_t channel = 20; channel < 256; channel += 70) {
        sky in = noise(256, 2000, (uint64_t)channel);
        const burst b = {40, 2, 0.02, 16, 0, 1};
        add(&in, b);
        const double crossing = b.time_s + usw_delay(b.dm, in.header.freqs[channel], TOP);
        flare(&in, channel, crossing - 0.01, 14);
        flare(&in, channel + 2, crossing + 0.054, 14);
        const usw_pulse row = only_row(state, &in, &b);
        assert_below(BANDWIDTH / 2, row.freq_hi_mhz - row.freq_lo_mhz);
    }
}

static void bursty_neighbours_do_not_pass_for_a_burst(void **state)
{
    sky in = noise(64, 8000, 6);
    for (int i = 1; i < 15; i++) { /* each flares alone at first */
        flare(&in, 30, 1.024 * i + 0.01, 14);
        flare(&in, 32, 1.024 * i + (i < 3 ? 0.522 : 0.02), 14);
    }
    const usw_run_options run = test_options(state);
    const usw_search_options options = pulses_up_to(60);
    usw_results results = search(&in, &options, &run);
    for (size_t i = 0; i < results.npulses; i++)
        assert_below(results.pulses[i].snr, 7);
    usw_results_free(&results);
}

/* The cleaner takes some seconds to follow a step. */
static void a_fall_in_the_level_hides_no_burst(void **state)
{
    sky in = noise(16, 2200, 5);
    for (int64_t i = 1300L * 16; i < 2200L * 16; i++)
        in.samples[i] -= 3;
    const burst b = {10, 3.4, 0.004, 12, 0, 1};
    add(&in, b);
    assert_below(9, only_row(state, &in, &b).snr);
}

/* Too seldom for the cleaner to subtract it. Its own power makes the noise at DM 0 seem loud. */
static void a_diode_that_is_seldom_on_is_not_dispersed(void **state)
{
    sky in = noise(32, 8000, 6);
    for (int64_t i = 0; i < 8000L * 32; i++)
        in.samples[i] += i / 32 % 500 < 50 ? 0.6F + (float)(i * 7 % 32) / 16 : 0;
    const burst b = {40, 7.3, 0.004, 25, 0, 1};
    add(&in, b);
    assert_below(10, only_row(state, &in, &b).snr);
}

/* If the subtraction stopped with the diode, wide bumps would be judged against a past that had none. */
static void red_noise_that_outlasts_a_diode_makes_no_bursts(void **state)
{
    sky in = noise(32, 20000, 9);
    usw_random random = {9};
    double drift = 0;
    for (int64_t t = 0; t < 20000; t++) {
        drift += 0.02 * usw_random_normal(&random) - drift / 100;
        for (int64_t c = 0; c < 32; c++)
            in.samples[t * 32 + c] += (float)drift + (t < 14000 ? (float)(t / 100 % 2) - 0.5F : 0);
    }
    const burst b = {40, 35, 0.004, 15, 0, 1};
    add(&in, b);
    assert_below(11, only_row(state, &in, &b).snr);
}

static void cleaning_takes_little_from_a_burst_that_is_bright_and_wide_or_scintillates(void **state)
{
    sky wide = noise(64, 6000, 7), spotty = noise(64, 3000, 8);
    const burst giant = {40, 6, 0.1, 20000, 0, 1}, mean = {40, 3, 0.004, 150, 0, 1};
    add(&wide, giant);
    assert_near(only_row(state, &wide, &giant).snr / giant.snr, 0.9, 0.1);
    for (int c = 1; c < 64; c += 3) /* a third of the channels hold all of its fluence */
        add(&spotty, (burst){mean.dm, mean.time_s, mean.fwhm, 3 * mean.snr / 8, c / 64.0, (c + 1) / 64.0});
    assert_near(only_row(state, &spotty, &mean).snr / mean.snr, 0.9, 0.1);
}

static void noise_gives_the_false_alarms_stated(void **state)
{
    enum { FILES = 10, LEVEL = 8 };
    const usw_run_options run = test_options(state);
    usw_search_options options = pulses_up_to(100);
    options.refine = 0;
    for (int skewed = 0; skewed < 2; skewed++) {
        double rows = 0;
        for (uint64_t seed = 0; seed < FILES; seed++) {
            const sky in = noise(32, 6000, 100 + seed);
            usw_random random = {seed};
            for (int64_t i = 0; skewed && i < 32L * 6000; i++) /* detected power, of two polarisations */
                in.samples[i] = (float)-log(usw_random_uniform(&random) * usw_random_uniform(&random));
            usw_results results = search(&in, &options, &run);
            for (size_t i = 0; i < results.npulses; i++)
                rows += results.pulses[i].false_alarms < LEVEL;
            usw_results_free(&results);
        }
        assert_near(log2(rows / (FILES * LEVEL)), 0, 0.8);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        ON_CPU(each_burst_is_one_row_of_the_right_strength),
        ON_BOTH(neither_the_device_nor_the_memory_changes_a_row),
        ON_BOTH(every_round_gives_the_same_rows_however_many_are_searched_at_once),
        ON_CPU(interference_neither_hides_nor_makes_a_burst),
        ON_CPU(moments_of_loud_noise_and_wild_samples_are_not_bursts),
        ON_CPU(a_burst_that_crosses_a_brighter_flare_keeps_its_row),
        ON_BOTH(bursty_neighbours_do_not_pass_for_a_burst),
        ON_BOTH(a_fall_in_the_level_hides_no_burst),
        ON_CPU(a_diode_that_is_seldom_on_is_not_dispersed),
        ON_CPU(red_noise_that_outlasts_a_diode_makes_no_bursts),
        ON_CPU(cleaning_takes_little_from_a_burst_that_is_bright_and_wide_or_scintillates),
        ON_CPU(noise_gives_the_false_alarms_stated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
