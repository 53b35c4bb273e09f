/*
 * Preloaded. Once /run/step or /run/suspend exists, the clocks read as they would after one. While
 * /run/ahead or /run/behind exists, the wall clock is 400 days off.
 */
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

/* The worker's filter would refuse access(). */
static int exists(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0;
}

int clock_gettime(clockid_t clock, struct timespec *time)
{
    int status = (int)syscall(SYS_clock_gettime, clock, time);
    int is_wall = clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE;
    if (clock == CLOCK_REALTIME && exists("/run/step"))
        time->tv_sec -= 3600;
    if ((clock == CLOCK_REALTIME || clock == CLOCK_BOOTTIME) && exists("/run/suspend"))
        time->tv_sec += 30;
    if (is_wall && exists("/run/ahead"))
        time->tv_sec += 400 * 86400;
    if (is_wall && exists("/run/behind"))
        time->tv_sec -= 400 * 86400;
    return status;
}

int gettimeofday(struct timeval *restrict time, void *restrict zone)
{
    struct timespec now;
    int status = clock_gettime(CLOCK_REALTIME, &now);
    *time = (struct timeval){now.tv_sec, now.tv_nsec / 1000};
    return status;
}
