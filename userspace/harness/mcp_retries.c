#include "userspace/harness/mcp_retries.h"

/* The limit is safe: a retry that is forgotten is judged as a new call. */
#define ENTRIES_MAX 256

struct McpRetries {
    GMutex lock;
    Json *sent;     /* by request id, as JSON: the request's "params", and its "call" */
    Json *expected; /* an array of the same, each with the server's "requestState" */
};

McpRetries *mcp_retries_new(void)
{
    McpRetries *self = g_new(McpRetries, 1);
    *self = (McpRetries){.sent = json_object_new_object(), .expected = json_object_new_array()};
    return self;
}

/* JSON values are not shared between threads, since their reference counts are not atomic. */
static Json *copy_of(Json *value)
{
    Json *copy = NULL;
    if (value)
        json_object_deep_copy(value, &copy, NULL);
    return copy;
}

void mcp_retries_note_request(McpRetries *self, Json *request, Json *call)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    if (json_object_object_length(self->sent) == ENTRIES_MAX) {
        json_object_put(self->sent);
        self->sent = json_object_new_object();
    }
    Json *entry = json_put(self->sent, object_text(field(request, "id")), json_object_new_object());
    json_put(entry, "params", copy_of(field(request, "params")));
    json_put(entry, "call", copy_of(call));
}

bool mcp_retries_note_reply(McpRetries *self, Json *reply)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    const char *id = object_text(field(reply, "id"));
    Json *result = field(reply, "result");
    g_autoptr(Json) entry = json_object_get(field(self->sent, id));
    json_object_object_del(self->sent, id);
    if (!entry || !streq(field_text(result, "resultType"), "input_required"))
        return false;

    if (items_count(self->expected) == ENTRIES_MAX)
        json_object_array_del_idx(self->expected, 0, 1);
    json_put(entry, "requestState", copy_of(field(result, "requestState")));
    json_push(self->expected, g_steal_pointer(&entry));
    return true;
}

static bool have_same(Json *one, Json *other, const char *member)
{
    return json_object_equal(field(one, member), field(other, member));
}

static bool repeats(Json *parameters, Json *entry)
{
    Json *first = field(entry, "params");
    return have_same(parameters, first, "name") && have_same(parameters, first, "arguments") &&
           have_same(parameters, entry, "requestState");
}

Json *mcp_retries_take(McpRetries *self, Json *request)
{
    Json *parameters = field(request, "params");
    if (!field(parameters, "requestState") && !field(parameters, "inputResponses"))
        return NULL;

    G_GNUC_UNUSED g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&self->lock);
    for (gsize i = 0; i < items_count(self->expected); i++) {
        if (!repeats(parameters, item_at(self->expected, i)))
            continue;
        Json *call = copy_of(field(item_at(self->expected, i), "call"));
        json_object_array_del_idx(self->expected, i, 1);
        return call;
    }
    return NULL;
}
