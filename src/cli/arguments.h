/* The parser behind cli_parse. */
#ifndef USW_CLI_ARGUMENTS_H
#define USW_CLI_ARGUMENTS_H

#include "cli.h"

/* Stores each option that one of the NULL-terminated `tables` knows, and moves the other arguments to the
 * front of argv. Returns as cli_parse does. */
int cli_read_arguments(const cli_command *command, int argc, char **argv, const cli_option *const *tables,
                       size_t *ninputs);

#endif
