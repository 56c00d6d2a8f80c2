#include "arguments.h"

#include <stdio.h>
#include <string.h>

static void print_help(const cli_command *command, const cli_option *const *tables)
{
    printf("usage: unsweep %s %s\n\n%s\n", command->name, command->usage, command->summary);
    for (; *tables; tables++) {
        putchar('\n');
        for (const cli_option *option = *tables; option->type; option++) {
            char letter[8] = "    ", form[96];
            if (option->letter)
                snprintf(letter, sizeof letter, option->name ? "-%c, " : "-%c", option->letter);
            snprintf(form, sizeof form, "%s%s%s %s", letter, option->name ? "--" : "",
                     option->name ? option->name : "", option->value ? option->value : "");
            printf("  %-30s %s\n", form, option->help);
        }
    }
    printf("\nexample:\n  %s\n", command->example);
}

/* Sets `attached` to the value in "--name=value" or "-xvalue", or to NULL. */
static const cli_option *find_option(const char *argument, const cli_option *const *tables,
                                     const char **attached)
{
    const bool is_long = argument[1] == '-';
    const size_t length = is_long ? strcspn(argument + 2, "=") : 0;
    const char *rest = argument + 2 + length;
    *attached = *rest ? rest + is_long : NULL;
    for (; *tables; tables++)
        for (const cli_option *option = *tables; option->type; option++)
            if (is_long ? option->name && strlen(option->name) == length &&
                              strncmp(option->name, argument + 2, length) == 0
                        : option->letter == argument[1])
                return option;
    return NULL;
}

int cli_read_arguments(const cli_command *command, int argc, char **argv, const cli_option *const *tables,
                       size_t *ninputs)
{
    bool only_inputs = false;
    *ninputs = 0;
    for (int i = 0; i < argc; i++) {
        char *argument = argv[i];
        if (only_inputs || argument[0] != '-' || argument[1] == '\0') {
            argv[(*ninputs)++] = argument;
            continue;
        }
        if (strcmp(argument, "--") == 0) {
            only_inputs = true;
            continue;
        }
        if (strcmp(argument, "--help") == 0 || strcmp(argument, "-h") == 0) {
            print_help(command, tables);
            return CLI_HELPED;
        }
        const char *value;
        const cli_option *option = find_option(argument, tables, &value);
        if (!option)
            return cli_usage_error("%s has no option %s; see unsweep %s --help", command->name, argument,
                                   command->name);
        if (!option->type->parse) {
            if (value)
                return cli_usage_error("%s: this option takes no value", argument);
            *(bool *)option->target = true;
            continue;
        }
        if (!value && ++i == argc)
            return cli_usage_error("%s needs a value: %s", argument, option->type->expected);
        value = value ? value : argv[i];
        if (!option->type->parse(value, option->target))
            return cli_usage_error("%s: '%s' is not %s", argument, value, option->type->expected);
    }
    return CLI_OK;
}
