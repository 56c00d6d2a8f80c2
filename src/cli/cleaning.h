/* The options of interference cleaning, for the commands that clean. */
#ifndef USW_CLI_CLEANING_H
#define USW_CLI_CLEANING_H

#include "cli.h"
#include "unsweep/clean.h"

typedef struct {
    bool clean, no_clean;
    const char *mask, *mask_file, *zap_file;
} cli_cleaning;

/* Entries for a command's table of options; `given` points to a zeroed cli_cleaning. */
/* clang-format off */
#define CLI_CLEANING_OPTIONS(given)                                                                          \
    {"clean", 0, &cli_switch, &(given)->clean, NULL, "remove interference (a search does by default)"},      \
    {"no-clean", 0, &cli_switch, &(given)->no_clean, NULL, "leave interference in"},                         \
    {"mask", 0, &cli_text, &(given)->mask, "LIST", "channels to mask, from 0 in the file's order: 0:9,15"},  \
    {"mask-file", 0, &cli_text, &(given)->mask_file, "FILE", "channels to mask, from a text file"},          \
    {"zap", 0, &cli_text, &(given)->zap_file, "FILE", "periodic interference: lines of FREQ [WIDTH] in Hz"}
/* clang-format on */

/* Reads the lists that were named, for a filterbank of `nchans`; naming one turns cleaning on. Returns an
 * exit status. Release `options` with usw_clean_options_free whatever it returns. */
int cli_cleaning_load(const cli_cleaning *given, bool by_default, int64_t nchans, usw_clean_options *options);

/* The line of the summary that says what was taken out. */
void cli_print_mask(const cli_settings *settings, const usw_mask_report *report);

#endif
