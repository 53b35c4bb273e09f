/* The files by which hooks and the system's daemon tell each other things while it is down. */
#pragma once

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/*
 * This file exists while the system's policy lets some agent only observe. It is empty if all do.
 * Else it is MARK_OF_MOST, or the harnesses whose agents all do, each between spaces. The first
 * copy outlasts a reboot, and containers see the second.
 */
#define OBSERVING_MARK "/var/lib/sidelight/observing"
#define OBSERVING_MARK_BY_SOCKET "/run/sidelight/observing"
#define MARK_OF_MOST "except for some agents\n"

/* A hook that lets a call run unrecorded sets this FIFO's time. Anybody may, and it holds no data.
 */
#define UNHEARD_MARK "/run/sidelight/unheard"

typedef enum { OBSERVES_NOT, OBSERVES_PROBABLY, OBSERVES_SURELY } Observing;

static inline Observing marks_read_observing(const char *harness)
{
    int fd = open(OBSERVING_MARK_BY_SOCKET, O_RDONLY | O_CLOEXEC);
    fd = fd >= 0 ? fd : open(OBSERVING_MARK, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return OBSERVES_NOT;

    char text[256] = "";
    ssize_t size = read(fd, text, sizeof text - 1);
    close(fd);
    if (strcmp(text, MARK_OF_MOST) == 0)
        return OBSERVES_PROBABLY;
    char word[64];
    snprintf(word, sizeof word, " %s ", harness);
    return size == 0 || strstr(text, word) ? OBSERVES_SURELY : OBSERVES_NOT;
}
