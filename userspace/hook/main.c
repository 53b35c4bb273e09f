/* sidelight-hook runs twice for each tool call, so it links libc alone and only carries bytes. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "userspace/hook/dial.h"

static const char usage[] =
    "Usage: sidelight-hook claude-code|codex|gemini-cli|native [--socket PATH] [--observe]\n"
    "\n"
    "Passes one hook payload from stdin to the Sidelight daemon, and prints the harness's reply.\n"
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
} Options;

static char buffer[65536];

static int give_up(const Options *options, const char *what)
{
    const char *cause = errno == EAGAIN ? "it did not answer in time" : strerror(errno);
    bool observe = options->observe ||
                   (!strcmp(options->socket, SYSTEM_SOCKET) && access(OBSERVING_MARK, F_OK) == 0);
    fprintf(stderr, "sidelight-hook: %s the daemon at %s (%s), so this call is %s\n", what,
            options->socket, cause, observe ? "not recorded" : "denied");
    if (strcmp(options->harness, "native") == 0)
        printf("{\"decision\":\"%s\",\"reasons\":[\"%s the daemon\"]}\n",
               observe ? "ALLOW" : "HARD_BLOCK", what);
    return observe ? 0 : STATUS_DENY;
}

/* Reads until the buffer is full or the input ends. Returns the bytes in the buffer, or -1. */
static ssize_t fill(int fd, size_t used)
{
    for (ssize_t got = 1; got != 0 && used<sizeof buffer - 1; used += got> 0 ? got : 0)
        if ((got = read(fd, buffer + used, sizeof buffer - 1 - used)) < 0 && errno != EINTR)
            return used > 0 && errno == ECONNRESET ? (ssize_t)used : -1;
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
    size -= ++rest - buffer;
    for (bool full = rest + size == buffer + sizeof buffer - 1;; full = size == sizeof buffer - 1) {
        size_t output = (size_t)size < for_output ? (size_t)size : for_output;
        put_all(STDOUT_FILENO, rest, output, false);
        put_all(STDERR_FILENO, rest + output, size - output, false);
        for_output -= output;
        rest = buffer;
        if (!full || (size = fill(daemon, 0)) <= 0)
            return for_output && !options->observe ? STATUS_DENY : (int)status;
    }
}

static int carry(const Options *options)
{
    size_t greeting = snprintf(buffer, sizeof buffer, HOOK_GREETING "%s%s\n", options->harness,
                               options->observe ? HOOK_OBSERVING : "");
    ssize_t size = fill(STDIN_FILENO, greeting);
    int daemon = dial(options->socket);
    if (daemon < 0)
        return give_up(options, "can't reach");
    /* If the daemon stops listening, its answer says why. */
    while (size > 0 && put_all(daemon, buffer, size, true) && size == sizeof buffer - 1)
        size = fill(STDIN_FILENO, 0);
    shutdown(daemon, SHUT_WR);
    return relay_reply(options, daemon);
}

static bool is_harness(const char *name)
{
    return !strcmp(name, "claude-code") || !strcmp(name, "codex") || !strcmp(name, "gemini-cli") ||
           !strcmp(name, "native");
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
        } else if (is_harness(argv[i]) && !options.harness) {
            options.harness = argv[i];
        } else {
            options.harness = NULL;
            break;
        }
    }
    /* Managed settings name the socket, and then the user's environment has no say. */
    if (!options.socket) {
        options.socket = named && *named ? named : SYSTEM_SOCKET;
        options.observe |= getenv(OBSERVE_VARIABLE) != NULL;
    }
    if (options.harness)
        return carry(&options);
    fputs(
        "sidelight-hook: name one harness: claude-code, codex, gemini-cli or native (see --help)\n",
        stderr);
    return 2;
}
