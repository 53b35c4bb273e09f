#include "userspace/client/client.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

#include "userspace/hook/dial.h"

struct Client {
    char *socket;
    int patience; /* in seconds */
    FILE *stream;
};

/*
 * Codex passes only a few variables to an MCP server, and not SIDELIGHT_SOCKET. PATH is one of
 * them, and `run` has put the folder with its socket there.
 */
static char *socket_by_path(void)
{
    const char *folder = strstr(g_getenv("PATH") ?: "", RUN_DIRECTORY_PREFIX);
    if (!folder)
        return NULL;
    gsize length =
        strlen(RUN_DIRECTORY_PREFIX) + strcspn(folder + strlen(RUN_DIRECTORY_PREFIX), "/:");
    g_autofree char *socket = g_strdup_printf("%.*s/socket", (int)length, folder);
    return access(socket, F_OK) == 0 ? g_steal_pointer(&socket) : NULL;
}

const char *client_socket(void)
{
    const char *named = g_getenv(SOCKET_VARIABLE);
    g_autofree char *found = named && *named ? g_strdup(named) : socket_by_path();
    return found ? g_intern_string(found) : SYSTEM_SOCKET;
}

static Dialer *dialer = dial;

void client_set_dialer(Dialer *function)
{
    dialer = function;
}

static bool connect_anew(Client *self, GError **error)
{
    g_clear_pointer(&self->stream, fclose);
    int fd = dialer(self->socket, self->patience);
    self->stream = fd < 0 ? NULL : fdopen(fd, "r");
    return self->stream ||
           fail(error, "can't reach the daemon at %s: %s; start it with `sudo sidelight daemon`",
                self->socket, g_strerror(errno));
}

static Client *client_open(const char *socket, int patience, GError **error)
{
    g_autoptr(Client) self = g_new(Client, 1);
    *self = (Client){g_strdup(socket), patience};
    return connect_anew(self, error) ? g_steal_pointer(&self) : NULL;
}

Client *client_new(const char *socket, GError **error)
{
    return client_open(socket, HOOK_PATIENCE_SECONDS, error);
}

Client *client_new_impatient(const char *socket, GError **error)
{
    return client_open(socket, BRIEF_PATIENCE_SECONDS, error);
}

void client_free(Client *self)
{
    g_clear_pointer(&self->stream, fclose);
    g_free(self->socket);
    g_free(self);
}

Json *client_request_new(const char *name)
{
    Json *request = json_object_new_object();
    json_put_text(request, "request", name);
    return request;
}

bool client_is_cut_off(const Client *self)
{
    struct pollfd state = {self->stream ? fileno(self->stream) : -1, POLLRDHUP, 0};
    return !self->stream || poll(&state, 1, 0) > 0;
}

bool client_tell(Client *self, Json *line)
{
    g_autofree char *text = g_strconcat(object_text(line), "\n", NULL);
    json_object_put(line);
    return self->stream && put_all(fileno(self->stream), text, strlen(text), true);
}

int client_fd(const Client *self)
{
    return fileno(self->stream);
}

Json *client_receive(Client *self, GError **error)
{
    g_autofree char *text = NULL;
    size_t room = 0;
    ssize_t length = getline(&text, &room, self->stream);
    g_autoptr(Json) reply = length > 0 ? object_parse(text, length, NULL) : NULL;
    if (!reply) {
        g_clear_pointer(&self->stream, fclose);
        fail(error, "the daemon at %s did not answer", self->socket);
        return NULL;
    }
    if (field(reply, "error")) {
        fail(error, "%s", field_text(reply, "error"));
        return NULL;
    }
    return g_steal_pointer(&reply);
}

Json *client_ask(Client *self, Json *line, GError **error)
{
    if (client_is_cut_off(self) && !connect_anew(self, error)) {
        json_object_put(line);
        return NULL;
    }
    client_tell(self, line);
    return client_receive(self, error);
}
