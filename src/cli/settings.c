/* The options that several commands take. */
#include <limits.h>
#include <string.h>

#include "arguments.h"
#include "input.h"

enum { MAX_THREADS = 1024 };

static bool parse_gpu(const char *text, void *target)
{
    usw_run_options *run = target;
    int64_t index;
    if (!cli_index.parse(text, &index) || index > INT_MAX)
        return false;
    run->gpu = (int)index;
    /* Naming a GPU asks for it, unless --device has said otherwise. */
    if (run->device == USW_DEVICE_AUTO)
        run->device = USW_DEVICE_GPU;
    return true;
}

static bool parse_device(const char *text, void *target)
{
    usw_run_options *run = target;
    run->device = strcmp(text, "cpu") == 0   ? USW_DEVICE_CPU
                  : strcmp(text, "gpu") == 0 ? USW_DEVICE_GPU
                                             : USW_DEVICE_AUTO;
    if (strncmp(text, "gpu:", 4) == 0)
        return parse_gpu(text + 4, target);
    return run->device != USW_DEVICE_AUTO || strcmp(text, "auto") == 0;
}

static bool parse_path(const char *text, void *target)
{
    for (usw_path path = USW_PATH_LEGACY; path <= USW_PATH_TUNED; path++)
        if (strcmp(text, usw_path_name(path)) == 0) {
            *(usw_path *)target = path;
            return true;
        }
    return false;
}

static bool parse_threads(const char *text, void *target)
{
    int64_t threads;
    if (!cli_count.parse(text, &threads) || threads > MAX_THREADS)
        return false;
    *(int *)target = (int)threads;
    return true;
}

static const cli_type gpu_type = {parse_gpu, "a GPU's number, counted from 0"};
static const cli_type device_type = {parse_device, "auto, cpu, gpu or gpu:N"};
const cli_type cli_path = {parse_path, "legacy, shared or tuned"};
static const cli_type threads_type = {parse_threads, "a number of threads from 1 to 1024"};

int cli_parse(const cli_command *command, int argc, char **argv, const cli_option *options, int groups,
              cli_settings *settings)
{
    *settings = (cli_settings){.inputs = argv};
    usw_run_options *run = &settings->run;
    usw_run_options_init(run);
    bool no_tune = false, no_cufft = false;
    cli_option input[CLI_MAX_INPUT_OPTIONS];
    cli_input_options(&settings->open, input);
    const cli_option dms[] = {
        {"dm", 0, &cli_text, &settings->dm, "DM|LO:HI[:STEP]", "trial DMs; without a step they are planned"},
        {"dm-file", 0, &cli_text, &settings->dm_file, "FILE", "trial DMs from a text file"},
        {"downsample", 0, &cli_count, &settings->downsample, "N", "average N samples into one"},
        {0}};
    const cli_option output[] = {
        {"output", 'o', &cli_text, &settings->output, "PATH", "where the results go"},
        {"force", 0, &cli_switch, &settings->force, NULL, "replace existing results"},
        {0}};
    const cli_option device[] = {
        {"device", 0, &device_type, run, "auto|cpu|gpu[:N]", "where to run (default: a GPU if there is one)"},
        {NULL, 'D', &gpu_type, run, "N", "the same as --device gpu:N"},
        {"memory-limit", 0, &cli_size, &run->memory_limit, "SIZE",
         "cap on device memory (default: what is free)"},
        {"threads", 0, &threads_type, &run->threads, "N", "CPU threads (default: every core)"},
        {"no-tune", 0, &cli_switch, &no_tune, NULL, "neither time plans nor use the tuning cache"},
        {"no-cufft", 0, &cli_switch, &no_cufft, NULL, "use our own transforms on the GPU"},
        {"timings", 0, &cli_switch, &settings->timings, NULL, "add each stage's time to the summary"},
        {"quiet", 0, &cli_switch, &settings->quiet, NULL, "print errors only"},
        {0}};
    const cli_option shape[] = {
        {"path", 0, &cli_path, &run->path, "legacy|shared|tuned",
         "buffer layout and kernels (default: tuned)"},
        {NULL, 'N', &cli_count, &run->nbin, "NBIN", "forward transform length (default: planned)"},
        {NULL, 'n', &cli_index, &run->overlap, "OVERLAP", "overlap on each side (default: planned)"},
        {"nforward", 'f', &cli_count, &run->nforward, "N", "transforms per block (default: planned)"},
        {"verify", 0, &cli_switch, &run->verify, NULL, "check sampled blocks in double precision"},
        {0}};
    enum { TABLES = 6 };
    const cli_option *const wanted[TABLES] = {options,
                                              groups & CLI_DMS ? dms : NULL,
                                              groups & CLI_OUTPUT ? output : NULL,
                                              groups & CLI_DEVICE ? device : NULL,
                                              groups & CLI_SHAPE ? shape : NULL,
                                              groups & CLI_INPUT ? input : NULL};
    const cli_option *tables[TABLES + 1] = {0};
    for (size_t i = 0, count = 0; i < TABLES; i++)
        if (wanted[i])
            tables[count++] = wanted[i];
    const int result = cli_read_arguments(command, argc, argv, tables, &settings->ninputs);
    run->tune = !no_tune;
    run->cufft = !no_cufft;
    run->time_stages = settings->timings;
    cli_connect_terminal(settings);
    return result;
}
