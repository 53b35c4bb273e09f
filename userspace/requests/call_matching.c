#include "userspace/requests/call_matching.h"

#include "correlator/call/tools/tool_kind.h"
#include "userspace/harness/harness.h"
#include "userspace/harness/lines.h"

/*
 * A twin is a call that both the hook and the MCP proxy report. This is how many actions back one
 * is looked for. If one is missed, the call is merely recorded twice.
 */
#define RECENT_ACTIONS 1024

static void archive_list_entry(Archive *archive, void **key, void **list)
{
    archive_text(archive, (char **)key);
    if (archive->loading)
        *list = list_new();
    archive_texts(archive, *list);
}

typedef struct {
    guint named_calls;      /* the number in the last id that was made up for a call */
    GHashTable *open_calls; /* a digest → the ids of the calls with it that await a result */
    GHashTable *twins;      /* the actions that the MCP proxy has reported too */
} Calls;

static Calls *state_of(const Run *run)
{
    return run_state(run, &call_matching_part);
}

static void init_state(void *state, const Run *run)
{
    Calls *self = state;
    self->open_calls =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_ptr_array_unref);
    self->twins = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void clear_state(void *state)
{
    Calls *self = state;
    g_hash_table_unref(self->open_calls);
    g_hash_table_unref(self->twins);
}

static void archive_state(void *state, Archive *archive)
{
    Calls *self = state;
    ARCHIVE(archive, self->named_calls);
    archive_table(archive, self->open_calls, archive_list_entry);
    archive_table(archive, self->twins, archive_text_key);
}

static const Session *session_of(const Run *run, Json *line)
{
    return run_session(run, field_text(line, "session"));
}

static void name_call(Run *run, Json *line, const char *digest)
{
    const Session *session = session_of(run, line);
    Calls *calls = state_of(run);
    calls->named_calls = MAX(calls->named_calls, session ? session_actions(session)->len : 0) + 1;
    char *id = g_strdup_printf("call_%u", calls->named_calls);
    json_put_text(line, "id", id);

    if (!g_hash_table_contains(calls->open_calls, digest))
        g_hash_table_insert(calls->open_calls, g_strdup(digest), list_new());
    g_ptr_array_add(g_hash_table_lookup(calls->open_calls, digest), id);
}

/* Equal calls are taken to end in the order in which they started. A denied call gets no result. */
static void find_call(Run *run, Json *line, const char *digest)
{
    const Session *session = session_of(run, line);
    GPtrArray *ids = g_hash_table_lookup(state_of(run)->open_calls, digest);
    if (!session || !ids)
        return;

    guint used = 0;
    while (used < ids->len && !field(line, "action")) {
        const Action *action = session_action(session, ids->pdata[used++]);
        if (action && !action_was_denied(action))
            json_put_text(line, "action", action->id);
    }
    g_ptr_array_remove_range(ids, 0, used);
    if (ids->len == 0)
        g_hash_table_remove(state_of(run)->open_calls, digest);
}

void call_matching_pair(Run *run, Json *line)
{
    g_autofree char *digest = g_strdup(field_text(line, CALL_DIGEST));
    if (!digest)
        return;

    json_object_object_del(line, CALL_DIGEST);
    if (field(line, "tool"))
        name_call(run, line, digest);
    else
        find_call(run, line, digest);
}

void call_matching_move_to_harness(const Run *run, pid_t proxy, Json *line)
{
    const Process *process = host_process(run_host(run), proxy);
    if (!process || !process->image->proxy || process->join.action)
        return;

    const Process *harness = process_harness_above(process);
    if (harness)
        json_put_text(line, "session", session_id(harness->join.session));
}

static bool could_be_twin(const Action *action, Json *line, const char *tool_ending)
{
    if (action->closed || !g_str_has_suffix(action->call->tool, tool_ending))
        return false;
    bool is_proxys_own = g_str_has_prefix(action->id, PROXY_ID_PREFIX);
    return streq(action->id, field_text(line, "id")) ||
           (!field_flag(line, "shared_id") && !action_was_denied(action) && !is_proxys_own);
}

const Action *call_matching_find_twin(Run *run, Json *line)
{
    const Session *session = session_of(run, line);
    if (!session)
        return NULL;

    const GPtrArray *actions = session_actions(session);
    g_autofree char *ending =
        g_strconcat("__", tool_own_name(field_text(line, "tool") ?: ""), NULL);
    for (guint back = 1; back <= MIN(actions->len, RECENT_ACTIONS); back++) {
        const Action *action = actions->pdata[actions->len - back];
        if (could_be_twin(action, line, ending) &&
            g_hash_table_add(state_of(run)->twins,
                             g_strdup_printf("%u %u", session_number(session), action->number)))
            return action;
    }
    return NULL;
}

const RunPart call_matching_part = {sizeof(Calls), init_state, clear_state, archive_state};
