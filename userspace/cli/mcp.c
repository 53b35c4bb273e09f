#include "userspace/harness/mcp.h"

#include <glib-unix.h>
#include <stdio.h>
#include <sys/wait.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/hook/dial.h"
#include "userspace/hook/marks.h"

static gboolean observe;
static char *name;

static struct {
    Mcp *mcp;
    GPid server;
    int to_server;
    GMutex output;
} proxy;

static void to_client(const char *line, gsize length)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&proxy.output);
    put_all(STDOUT_FILENO, line, length, false);
}

/* This runs in a thread of its own, so that neither side can block the other by not reading. */
static void *relay_requests(void *unused)
{
    g_autofree char *line = NULL;
    size_t room = 0;
    FILE *client = fdopen(dup(STDIN_FILENO), "r");
    for (ssize_t length; client && (length = getline(&line, &room, client)) > 0;) {
        g_autofree char *refusal = mcp_from_client(proxy.mcp, line, length);
        if (refusal)
            to_client(refusal, strlen(refusal));
        else
            put_all(proxy.to_server, line, length, false);
    }
    close(proxy.to_server);
    return NULL;
}

static void pass_on(int number)
{
    kill(proxy.server, number);
}

static int run(const Call *call, GError **error)
{
    if (strstr(call->words[0], "://")) {
        fail(error,
             "only a server on stdio can be proxied; one on HTTP is gated by the harness's hook");
        return EXIT_BAD_INPUT;
    }

    int from_server;
    const char *socket = client_socket();
    proxy.mcp = mcp_new(
        socket,
        observe || g_getenv(OBSERVE_VARIABLE) ||
            (streq(socket, SYSTEM_SOCKET) && marks_read_observing("native") != OBSERVES_NOT),
        name);
    if (!g_spawn_async_with_pipes(NULL, call->words, NULL,
                                  G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL,
                                  &proxy.server, &proxy.to_server, &from_server, NULL, error))
        return EXIT_BAD_INPUT;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGTERM, pass_on);
    signal(SIGINT, pass_on);
    g_thread_unref(g_thread_new("requests", relay_requests, NULL));
    g_autofree char *line = NULL;
    size_t room = 0;
    FILE *server = fdopen(from_server, "r");
    for (ssize_t length; server && (length = getline(&line, &room, server)) > 0;) {
        mcp_from_server(proxy.mcp, line, length);
        to_client(line, length);
    }
    int status = 0;
    waitpid(proxy.server, &status, 0);
    return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("observe", &observe, "Record, but deny nothing"),
    TEXT_OPTION("name", &name, "NAME",
                "Call the server NAME in rules and reports, not as it calls itself"),
    {0},
};

const Command command_mcp = {
    "mcp",
    "-- SERVER...",
    "Stand between a harness and an MCP server on stdio, and gate its tool calls.\nExits with the "
    "server's status. A server that is reached over HTTP is gated by the harness's hook alone.",
    "sidelight mcp -- mcp-server-filesystem ~/project",
    KEEPS_ROOT,
    1,
    -1,
    entries,
    run,
};
