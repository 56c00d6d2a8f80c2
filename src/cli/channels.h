/* The values of coherent dedispersion's options, for the commands that take them. */
#ifndef USW_CLI_CHANNELS_H
#define USW_CLI_CHANNELS_H

#include "cli.h"
#include "unsweep/coherent.h"

typedef struct {
    double first, step;
    int64_t count;
} cli_trials;

extern const cli_type cli_trials_type; /* cli_trials, as START,STEP,COUNT */
extern const cli_type cli_bits_type;   /* int, 8 or 32 */

#endif
