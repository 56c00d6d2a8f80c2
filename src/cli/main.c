/* Finds the command that was asked for. */
#include <stdio.h>
#include <string.h>

#include "cli.h"
#include "unsweep/version.h"

static const cli_command *const commands[] = {
#define USW_COMMAND(name) &cli_command_##name,
#include "commands.inc"
#undef USW_COMMAND
    NULL};

static void print_commands(FILE *to)
{
    fputs("usage: unsweep COMMAND [OPTION]... [INPUT]...\n\n", to);
    for (const cli_command *const *command = commands; *command; command++)
        fprintf(to, "  %-12s %s\n", (*command)->name, (*command)->summary);
    fputs("\nSee unsweep COMMAND --help, or unsweep --version.\n", to);
}

static void print_line(void *user, const char *text)
{
    (void)user;
    puts(text);
}

static int dispatch(int argc, char **argv)
{
    if (argc < 2) {
        print_commands(stderr);
        return CLI_USAGE;
    }
    if (strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0) {
        print_commands(stdout);
        return CLI_OK;
    }
    if (strcmp(argv[1], "--version") == 0) {
        printf("unsweep %s\n", usw_version());
        usw_describe_build(print_line, NULL);
        return CLI_OK;
    }
    for (const cli_command *const *command = commands; *command; command++)
        if (strcmp(argv[1], (*command)->name) == 0)
            return (*command)->run(argc - 2, argv + 2);
    return cli_usage_error("there is no command '%s'; see unsweep --help", argv[1]);
}

int main(int argc, char **argv)
{
    const int result = dispatch(argc, argv);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        perror("unsweep: standard output");
        return CLI_FAILED;
    }
    return result == CLI_HELPED ? CLI_OK : result;
}
