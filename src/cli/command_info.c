/* unsweep info: what an observation holds. */
#include <jansson.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "cli.h"

static const char *const kinds[] = {
    [USW_VOLTAGE] = "voltage", [USW_INTENSITY] = "intensity", [USW_SERIES] = "series"};

static json_t *number_or_null(double value)
{
    return isfinite(value) ? json_real(value) : json_null();
}

static int add_stats(json_t *object, const usw_observation *observation, const double *bandpass)
{
    json_t *means = json_array();
    int failed = 0;
    for (int64_t chan = 0; chan < usw_observation_header(observation)->nchans; chan++)
        failed |= json_array_append_new(means, number_or_null(bandpass[chan]));
    failed |=
        json_object_set_new(object, "missing_samples", json_integer(usw_observation_missing(observation)));
    return failed | json_object_set_new(object, "bandpass", means);
}

static int print_json(const usw_observation *observation, const double *bandpass)
{
    const usw_header *h = usw_observation_header(observation);
    json_t *object = json_pack(
        "{s:i, s:s, s:s, s:s, s:s, s:s, s:o, s:o, s:I, s:i, s:i, s:o, s:f, s:f, s:b, s:f, s:f, s:f}",
        "version", 1, "format", h->format, "kind", kinds[h->kind], "source", h->source, "telescope",
        h->telescope, "instrument", h->instrument, "ra_deg", number_or_null(h->ra), "dec_deg",
        number_or_null(h->dec), "nchans", (json_int_t)h->nchans, "npol", h->npol, "nbits", h->nbits,
        "nsamples", h->nsamples < 0 ? json_null() : json_integer(h->nsamples), "tsamp_s", h->tsamp,
        "tstart_mjd", usw_epoch_mjd(h->start), "barycentric", h->barycentric, "fch1_mhz", h->freqs[0],
        "foff_mhz", h->foff, "refdm", h->refdm);
    const bool made = object && (!bandpass || add_stats(object, observation, bandpass) == 0);
    if (made && json_dumpf(object, stdout, JSON_INDENT(2)) == 0) /* main reports a failed write */
        putchar('\n');
    json_decref(object);
    if (!made)
        fputs("unsweep: out of host memory\n", stderr);
    return made ? CLI_OK : CLI_FAILED;
}

/* Rounds before it splits, so that 59.999 seconds never show as 60. */
static void print_angle(const char *sign, double value)
{
    const long long hundredths = llround(fabs(value) * 360000);
    printf(" %s%02lld:%02lld:%05.2f", sign, hundredths / 360000, hundredths / 6000 % 60,
           (double)(hundredths % 6000) / 100);
}

static void print_name(const char *label, const char *name)
{
    if (*name)
        printf("%-12s %s\n", label, name);
}

static void print_header(const usw_header *h)
{
    printf("format       %s (%s)\n", h->format, kinds[h->kind]);
    print_name("source", h->source);
    print_name("telescope", h->telescope);
    print_name("instrument", h->instrument);
    if (!isnan(h->ra)) {
        fputs("position    ", stdout);
        print_angle("", h->ra / 15);
        print_angle(h->dec < 0 ? "-" : "+", h->dec);
        puts(" (J2000)");
    }
    printf("start        MJD %.11f%s\n", usw_epoch_mjd(h->start), h->barycentric ? " (barycentric)" : "");
    if (h->nsamples < 0)
        puts("length       unknown until the pipe ends");
    else
        printf("length       %lld samples, %.6g s\n", (long long)h->nsamples, (double)h->nsamples * h->tsamp);
    printf("sample time  %.9g us\n", h->tsamp * 1e6);
    printf("channels     %lld of %.9g MHz, ", (long long)h->nchans, fabs(h->foff));
    if (h->nchans == 1)
        printf("at %.9g MHz\n", h->freqs[0]);
    else
        printf("centred from %.9g to %.9g MHz\n", h->freqs[0], h->freqs[h->nchans - 1]);
    printf("samples      %d-bit, %d polarisation%s\n", h->nbits, h->npol, h->npol > 1 ? "s" : "");
    if (h->refdm > 0)
        printf("DM removed   %.9g pc/cm^3\n", h->refdm);
}

static int print_text(const usw_observation *observation, const double *bandpass)
{
    const usw_header *header = usw_observation_header(observation);
    print_header(header);
    if (!bandpass)
        return CLI_OK;
    printf("missing      %lld samples\n\n%7s %14s %14s\n", (long long)usw_observation_missing(observation),
           "channel", "MHz", "mean");
    for (int64_t chan = 0; chan < header->nchans; chan++)
        printf("%7lld %14.6f %14.7g\n", (long long)chan, header->freqs[chan], bandpass[chan]);
    return CLI_OK;
}

static int measure(usw_observation *observation, double **bandpass)
{
    *bandpass = calloc((size_t)usw_observation_header(observation)->nchans, sizeof **bandpass);
    if (*bandpass)
        return cli_status(usw_observation_bandpass(observation, *bandpass));
    fputs("unsweep: out of host memory\n", stderr);
    return CLI_FAILED;
}

static int run(int argc, char **argv)
{
    bool stats = false, json = false;
    const cli_option options[] = {{"stats", 0, &cli_switch, &stats, NULL,
                                   "read it all, for each channel's mean and the missing samples"},
                                  {"json", 0, &cli_switch, &json, NULL, "print JSON"},
                                  {0}};
    cli_settings settings;
    usw_observation *observation = NULL;
    double *bandpass = NULL;
    int result = cli_parse(&cli_command_info, argc, argv, options, CLI_INPUT, &settings);
    if (result == CLI_OK)
        result = cli_open(&settings, &observation);
    if (result == CLI_OK && stats)
        result = measure(observation, &bandpass);
    if (result == CLI_OK)
        result = json ? print_json(observation, bandpass) : print_text(observation, bandpass);
    free(bandpass);
    usw_observation_close(observation);
    return result;
}

const cli_command cli_command_info = {"info", "Describe an observation.", "INPUT... [--stats] [--json]",
                                      "unsweep info obs.fil --stats --json", run};
