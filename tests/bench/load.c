/* Loads for the benchmarks: `opens COUNT RATE`, and `hooks COUNT PROGRAM...`. With no words it is
 * the empty program. */
#include <fcntl.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* Opens, and makes if need be, that many files. A rate of 0 is as fast as it can. */
static void open_files(long count, double rate)
{
    double began = now();
    for (long i = 0; i < count; i++) {
        char name[32];
        snprintf(name, sizeof name, "f%ld", i);
        close(open(name, O_RDONLY | O_CREAT, 0644));
        while (rate > 0 && i % 256 == 0 && now() - began < (double)i / rate)
            usleep(200);
    }
    printf("%.0f\n", (double)count / (now() - began));
}

static double time_call(char **argv, long number)
{
    int ends[2];
    pid_t child;
    posix_spawn_file_actions_t actions;
    if (pipe2(ends, O_CLOEXEC) < 0)
        exit(1);
    dprintf(ends[1],
            "{\"session_id\":\"s\",\"cwd\":\"/home/dev/"
            "project\",\"hook_event_name\":\"PreToolUse\",\"tool_name\":\"Bash\","
            "\"tool_use_id\":\"t%ld\",\"tool_input\":{\"command\":\"grep -n widget src/f%ld.c\"}}",
            number, number);
    close(ends[1]);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[0], STDIN_FILENO);
    int status = 1;
    double began = now();
    if (posix_spawnp(&child, argv[0], &actions, NULL, argv, environ) ||
        waitpid(child, &status, 0) < 0 || status)
        exit(1);
    double taken = now() - began;
    close(ends[0]);
    posix_spawn_file_actions_destroy(&actions);
    return taken;
}

int main(int argc, char **argv)
{
    long count = argc > 3 ? strtol(argv[2], NULL, 10) : 0;
    if (count && !strcmp(argv[1], "opens"))
        open_files(count, strtod(argv[3], NULL));
    for (long i = 0; i < count && !strcmp(argv[1], "hooks"); i++)
        printf("%f %f\n", time_call(argv + 3, i), time_call((char *[]){argv[0], NULL}, i));
    return 0;
}
