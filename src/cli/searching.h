/* What search, fold and merge share, and what `memory --for search` needs of them. */
#ifndef USW_CLI_SEARCHING_H
#define USW_CLI_SEARCHING_H

#include "cleaning.h"
#include "unsweep/search.h"

enum { CLI_MAX_SEARCH_OPTIONS = 24 };

typedef struct {
    usw_search_options options;
    cli_cleaning cleaning;
    bool no_downsample;
    usw_dm_list dms; /* behind options.dms */
} cli_search;

/* Groups of its options. */
enum {
    CLI_SEARCH_TRIALS = 1,   /* what is looked for and followed up, and --shard */
    CLI_SEARCH_CHANNELS = 2, /* cleaning, --coherent-dm and --coherent-step */
    CLI_SEARCH_DETECTION = 4 /* -c and -b */
};

/* Sets the defaults, and appends options that point into `search` to a table that ends with a zeroed entry
 * and has room for CLI_MAX_SEARCH_OPTIONS more. */
void cli_search_options(cli_search *search, int groups, cli_option *table);

/* These complete search->options once the input is known, and return an exit status. */
int cli_search_dms(cli_search *search, const cli_settings *settings, const usw_header *header);
int cli_search_cleaning(cli_search *search, const usw_header *header);

void cli_search_free(cli_search *search);

/* The best rows, and where the rest are. Rows of a fold have no significance. */
void cli_print_results(const cli_settings *settings, const usw_results *results, bool candidates,
                       bool pulses);

/* The same, followed by the mask and the summary. */
void cli_print_search(const cli_settings *settings, const usw_header *header, const usw_results *results,
                      bool candidates, bool pulses);

#endif
