#include "input.h"

#include <string.h>

void cli_input_options(usw_open_options *open, cli_option table[CLI_MAX_INPUT_OPTIONS])
{
    *open = (usw_open_options){.part = -1};
    const cli_option options[] = {{"start", 0, &cli_amount, &open->start, "S", "skip this many seconds"},
                                  {"duration", 0, &cli_amount, &open->duration, "S", "use this many seconds"},
                                  {0}};
    memcpy(table, options, sizeof options);
}
