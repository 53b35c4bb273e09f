/* sidelight-hook runs twice for each tool call, so it links libc alone and only carries bytes. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "userspace/hook/dial.h"
#include "userspace/hook/event_name.h"
#include "userspace/hook/marks.h"

static const char usage[] =
    "Usage: sidelight-hook HARNESS [--socket PATH] [--observe]\n"
    "\n"
    "Passes one hook payload from stdin to the Sidelight daemon, and prints the harness's reply.\n"
    "HARNESS is native, or one that `sidelight setup --list` names.\n"
    "The daemon is at PATH, else at $" SOCKET_VARIABLE ", else at " SYSTEM_SOCKET ".\n"
    "If it can't be reached the call is denied, unless --observe is given.\n"
    "\n"
    "Example:\n"
    "  echo '{\"event\":\"action\",\"session\":\"s1\",\"id\":\"a1\",\"tool\":\"bash\",\n"
    "         \"args\":{\"command\":\"make\"}}' | sidelight-hook native\n";

typedef struct {
    const char *harness;
    const char *socket;
    bool observe;
    bool only_reports; /* the payload tells of what has happened, so there is nothing to deny */
} Options;

#define BUFFER_BYTES 65535
#define HARNESS_NAME_MAX 32

static char buffer[BUFFER_BYTES + 1];

static Observing find_observing(const Options *options)
{
    if (options->observe)
        return OBSERVES_SURELY;
    return strcmp(options->socket, SYSTEM_SOCKET) == 0 ? marks_read_observing(options->harness)
                                                       : OBSERVES_NOT;
}

/* A hook that only observes can't deny anything, so it does not hold up the harness for long. */
static int patience_seconds(const Options *options)
{
    return find_observing(options) == OBSERVES_SURELY ? BRIEF_PATIENCE_SECONDS
                                                      : HOOK_PATIENCE_SECONDS;
}

static int give_up(const Options *options, const char *what)
{
    const char *cause = errno == EAGAIN ? "it did not answer in time" : strerror(errno);
    bool observe = find_observing(options) != OBSERVES_NOT;
    if (observe && strcmp(options->socket, SYSTEM_SOCKET) == 0)
        utimensat(AT_FDCWD, UNHEARD_MARK, NULL, 0);
    bool denies = !observe && !options->only_reports;
    dprintf(STDERR_FILENO, "sidelight-hook: %s the daemon at %s (%s), so this %s\n", what,
            options->socket, cause, denies ? "call is denied" : "is not recorded");
    if (strcmp(options->harness, "native") == 0)
        dprintf(STDOUT_FILENO, "{\"decision\":\"%s\",\"reasons\":[\"%s the daemon\"]}\n",
                denies ? "HARD_BLOCK" : "ALLOW", what);
    if (denies)
        return STATUS_DENY;
    return observe ? 0 : STATUS_WARN;
}

/* Reads until the buffer is full or the input ends. Returns the bytes in the buffer, or -1. */
static ssize_t fill(int fd, size_t used)
{
    while (used < BUFFER_BYTES) {
        ssize_t got = read(fd, buffer + used, BUFFER_BYTES - used);
        if (got > 0)
            used += got;
        else if (got == 0 || (errno == ECONNRESET && used > 0))
            break;
        else if (errno != EINTR)
            return -1;
    }
    buffer[used] = '\0';
    return (ssize_t)used;
}

static int relay_reply(const Options *options, int daemon)
{
    ssize_t size = fill(daemon, 0);
    char *rest = buffer;
    long status = size > 0 ? strtol(buffer, &rest, 10) : 0;
    size_t for_output = size > 0 ? strtoul(rest, &rest, 10) : 0;
    if (size <= 0 || *rest != '\n') {
        errno = size < 0 ? errno : EPIPE;
        return give_up(options, "got no answer from");
    }

    bool more_follows = size == BUFFER_BYTES;
    rest++;
    size -= rest - buffer;
    for (;;) {
        size_t output = (size_t)size < for_output ? (size_t)size : for_output;
        put_all(STDOUT_FILENO, rest, output, false);
        put_all(STDERR_FILENO, rest + output, size - output, false);
        for_output -= output;

        size = more_follows ? fill(daemon, 0) : 0;
        if (size <= 0)
            break;
        rest = buffer;
        more_follows = size == BUFFER_BYTES;
    }

    bool was_cut_short = for_output > 0;
    return was_cut_short && !options->observe ? STATUS_DENY : (int)status;
}

static int carry(Options *options)
{
    size_t greeting = snprintf(buffer, sizeof buffer, HOOK_GREETING "%s%s\n", options->harness,
                               options->observe ? HOOK_OBSERVING : "");
    ssize_t size = fill(STDIN_FILENO, greeting);
    options->only_reports = size > 0 && name_only_reports(event_name(buffer + greeting));

    /*
     * All waits share one limit, because a harness may run the call anyway if its hook takes too
     * long.
     */
    time_t began = time(NULL);
    int patience = patience_seconds(options);
    int daemon = dial(options->socket, patience);
    if (daemon < 0)
        return give_up(options, "can't reach");

    while (size > 0) {
        if (!put_all(daemon, buffer, size, true)) {
            if (errno == EAGAIN)
                return give_up(options, "got no answer from");
            break; /* the daemon has stopped reading, and its answer says why */
        }
        size = size == BUFFER_BYTES ? fill(STDIN_FILENO, 0) : 0;
        if (time(NULL) > began + 1)
            limit_waits(daemon, began + patience - time(NULL));
    }
    shutdown(daemon, SHUT_WR);
    return relay_reply(options, daemon);
}

/* Only the form of the name is checked, since only the daemon knows which harnesses there are. */
static bool is_name(const char *word)
{
    size_t length = strspn(word, "abcdefghijklmnopqrstuvwxyz0123456789-");
    return word[0] != '-' && length > 0 && length <= HARNESS_NAME_MAX && word[length] == '\0';
}

int main(int argc, char **argv)
{
    const char *named = getenv(SOCKET_VARIABLE);
    Options options = {0};
    for (int i = 1; i < argc; i++) {
        if (!strcmp(argv[i], "--help") || !strcmp(argv[i], "-h")) {
            fputs(usage, stdout);
            return 0;
        }
        if (!strcmp(argv[i], "--observe")) {
            options.observe = true;
        } else if (!strcmp(argv[i], "--socket") && i + 1 < argc) {
            options.socket = argv[++i];
        } else if (is_name(argv[i]) && !options.harness) {
            options.harness = argv[i];
        } else {
            options.harness = NULL;
            break;
        }
    }
    /*
     * Managed settings give --socket. The environment is then ignored, so a user can't redirect the
     * hook or make it only observe.
     */
    if (!options.socket) {
        options.socket = named && *named ? named : SYSTEM_SOCKET;
        options.observe |= getenv(OBSERVE_VARIABLE) != NULL;
    }
    if (options.harness)
        return carry(&options);
    fputs("sidelight-hook: name one harness, such as claude-code or native (see --help)\n", stderr);
    return 2;
}
