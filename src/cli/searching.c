#include "searching.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* Parses the two sides of `separator`. */
static bool parse_pair(const char *text, char separator, const cli_type *type, void *first, void *second)
{
    char left[64];
    const char *middle = strchr(text, separator);
    if (!middle || middle - text >= (long)sizeof left)
        return false;
    snprintf(left, sizeof left, "%.*s", (int)(middle - text), text);
    return type->parse(left, first) && type->parse(middle + 1, second);
}

static bool parse_shard(const char *text, void *target)
{
    usw_search_options *options = target;
    return parse_pair(text, '/', &cli_count, &options->shard, &options->nshards) &&
           options->shard <= options->nshards;
}

static bool parse_only(const char *text, void *target)
{
    usw_search_options *options = target;
    options->periodic = strcmp(text, "periodic") == 0;
    options->single_pulses = strcmp(text, "pulses") == 0;
    return options->periodic || options->single_pulses;
}

static bool parse_harmonics(const char *text, void *target)
{
    int64_t count;
    if (!cli_count.parse(text, &count) || count > 32 || (count & (count - 1)) != 0)
        return false;
    *(int *)target = (int)count;
    return true;
}

static const cli_type shard_type = {parse_shard, "I/N, with I from 1 to N"};
static const cli_type only_type = {parse_only, "periodic or pulses"};
static const cli_type harmonics_type = {parse_harmonics, "1, 2, 4, 8, 16 or 32"};

void cli_search_options(cli_search *search, int groups, cli_option *table)
{
    *search = (cli_search){0};
    usw_search_options *options = &search->options;
    usw_search_options_init(options);
    const cli_option trials[] = {
        {"accel", 0, &cli_amount, &options->max_acceleration, "M_S2",
         "search accelerations up to this, of either sign"},
        {"only", 0, &only_type, options, "periodic|pulses", "run one of the two searches"},
        {"harmonics", 0, &harmonics_type, &options->harmonics, "N", "the most that are summed (default: 32)"},
        {"min-period", 0, &cli_amount, &options->min_period, "S", "shortest period (default: 0.0005)"},
        {"max-period", 0, &cli_amount, &options->max_period, "S",
         "longest period (default: a fifth of the data)"},
        {"max-width", 0, &cli_amount, &options->max_width, "S", "widest single pulse (default: 0.5)"},
        {"fold", 0, &cli_index, &options->fold, "N", "fold the best N candidates (default: promising ones)"},
        {"refine", 0, &cli_index, &options->refine, "N",
         "measure the best N pulses again (default: likewise)"},
        {"no-downsample", 0, &cli_switch, &search->no_downsample, NULL,
         "keep the full time resolution at every DM"},
        {"shard", 0, &shard_type, options, "I/N", "search one of N shares of the DMs, for merge"},
        {0}};
    const cli_option channels[] = {CLI_CLEANING_OPTIONS(&search->cleaning),
                                   {"coherent-dm", 0, &cli_amount, &options->coherent_dm, "DM",
                                    "the DM removed within channels, or to remove from voltages"},
                                   {"coherent-step", 0, &cli_amount, &options->coherent_step, "DM",
                                    "voltages: step between coherent trials (default: planned)"},
                                   {0}};
    const cli_option detection[] = {{NULL, 'c', &cli_count, &options->nchan, "NCHAN",
                                     "voltages: channels to a subband (default: planned)"},
                                    {NULL, 'b', &cli_count, &options->ndec, "NDEC",
                                     "voltages: samples averaged into one (default: planned)"},
                                    {0}};
    const cli_option *const parts[] = {trials, channels, detection};
    while (table->type)
        table++;
    for (size_t i = 0; i < sizeof parts / sizeof(void *); i++)
        for (const cli_option *option = parts[i]; groups >> i & 1 && option->type; option++)
            *table++ = *option;
    *table = (cli_option){0};
}

int cli_search_dms(cli_search *search, const cli_settings *settings, const usw_header *header)
{
    usw_search_options *options = &search->options;
    if (search->no_downsample && settings->downsample > 1)
        return cli_usage_error("--no-downsample contradicts --downsample");
    options->downsample = search->no_downsample ? 1 : settings->downsample;
    if (header->kind == USW_SERIES) {
        if ((settings->dm || settings->dm_file) && settings->run.message)
            settings->run.message(settings->run.user,
                                  "a time series is searched at its own DM; the trial DMs are ignored");
        return CLI_OK;
    }
    /* The search plans a range itself, since only it knows the channels that it will have. */
    if (settings->dm && !settings->dm_file &&
        parse_pair(settings->dm, ':', &cli_number, &options->dm_low, &options->dm_high))
        return CLI_OK;
    cli_settings listed = *settings;
    listed.downsample = options->downsample;
    options->dms = &search->dms;
    return cli_dm_list(&listed, header, &search->dms);
}

int cli_search_cleaning(cli_search *search, const usw_header *header)
{
    return cli_cleaning_load(&search->cleaning, true, header->nchans, &search->options.clean);
}

void cli_search_free(cli_search *search)
{
    usw_dm_list_free(&search->dms);
    usw_clean_options_free(&search->options.clean);
}
