/* Child processes, with their time and memory. */
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "bench.h"

static bool interrupted(const bench_setup *setup)
{
    return !setup->settings.run.progress(setup->settings.run.user, 1);
}

int bench_fork(const bench_setup *setup, int (*work)(void *), void *argument, bench_usage *usage)
{
    if (interrupted(setup))
        return cli_status(USW_CANCELLED);
    fflush(NULL);
    struct timespec began, ended;
    clock_gettime(CLOCK_MONOTONIC, &began);
    const pid_t child = fork();
    if (child == 0)
        _exit(work(argument));
    int status = 0;
    struct rusage used = {0};
    pid_t waited = -1;
    while (child > 0 && (waited = wait4(child, &status, 0, &used)) < 0 && errno == EINTR)
        kill(child, SIGTERM);
    clock_gettime(CLOCK_MONOTONIC, &ended);
    *usage =
        (bench_usage){(double)(ended.tv_sec - began.tv_sec) + 1e-9 * (double)(ended.tv_nsec - began.tv_nsec),
                      1024.0 * (double)used.ru_maxrss};
    if (waited < 0)
        cli_usage_error("cannot run a process: %s", strerror(errno));
    else if (WIFSIGNALED(status))
        cli_usage_error("a run ended with: %s", strsignal(WTERMSIG(status)));
    return waited > 0 && status == 0 ? CLI_OK : CLI_FAILED;
}

static int become_command(void *line)
{
    execv("/proc/self/exe", ((bench_line *)line)->words);
    return cli_usage_error("cannot start this program again: %s", strerror(errno));
}

int bench_execute(const bench_setup *setup, bench_line *line, bench_usage *usage)
{
    return bench_fork(setup, become_command, line, usage);
}

static int remove_entry(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about, (void)kind, (void)place;
    remove(path);
    return 0;
}

void bench_remove(const char *folder)
{
    nftw(folder, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
}
