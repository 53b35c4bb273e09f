#include "userspace/watch/inspector_link.h"

#include <poll.h>
#include <unistd.h>

#include "userspace/undo/message.h"

#define STARTS_MAX 5
#define PATIENCE_MILLISECONDS 8000

typedef struct {
    int socket; /* or -1 */
    guint starts;
    guint values_told;
} InspectorLink;

static void init_state(void *state, const Run *run)
{
    ((InspectorLink *)state)->socket = -1;
}

static void clear_state(void *state)
{
    InspectorLink *self = state;
    if (self->socket >= 0)
        close(self->socket);
    self->socket = -1;
}

static void put_values(const Run *run, GHashTable *known, Json *request)
{
    json_put(request, "redactor", redactor_describe(recorder_redactor(run_recorder(run))));
    Json *values = json_put(request, "values", json_object_new_object());
    GHashTableIter each;
    g_hash_table_iter_init(&each, known);
    for (void *mark, *value; g_hash_table_iter_next(&each, &mark, &value);) {
        g_autofree char *number = g_strdup_printf("%zu", GPOINTER_TO_SIZE(mark));
        json_put_text(values, number, ((const KnownValue *)value)->path);
    }
}

static void start(InspectorLink *self, const Run *run)
{
    self->starts++;
    self->values_told = G_MAXUINT;
    self->socket =
        monitor_open(run_worker(run)->monitor,
                     &(MonitorRequest){REQUEST_INSPECTOR, .owner = run_owner(run)}, NULL);
}

Json *inspector_ask(Run *run, Json *request)
{
    InspectorLink *self = run_state(run, &inspector_link_part);
    if (run_context(run)->uid == NO_OWNER)
        return NULL;
    if (self->socket < 0 && self->starts < STARTS_MAX)
        start(self, run);

    GHashTable *known = contents_values(host_contents(run_host(run)));
    if (self->values_told != g_hash_table_size(known))
        put_values(run, known, request);
    self->values_told = g_hash_table_size(known);

    bool is_answered = self->socket >= 0 && message_send(self->socket, request) &&
                       poll(&(struct pollfd){self->socket, POLLIN}, 1, PATIENCE_MILLISECONDS) > 0;
    Json *reply = is_answered ? message_receive(self->socket) : NULL;
    if (reply)
        return reply;
    clear_state(self);
    run_note_gap(run, GAP_PROBE, "a file or a push could not be looked at for secrets");
    return NULL;
}

const RunPart inspector_link_part = {sizeof(InspectorLink), init_state, clear_state};
