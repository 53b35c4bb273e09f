/* The `memory` request, which may come from a person, a harness or a tool call. */
#include "userspace/daemon/requests.h"
#include "userspace/store/memories.h"

typedef struct {
    Watch *watch;
    const Process *process; /* these are NULL outside any session */
    const Process *harness;
    const Session *session;
} Caller;

/* As if the harness had said it. Takes over `line`. */
static Json *tell(const Caller *caller, Json *line)
{
    G_GNUC_UNUSED g_autoptr(Json) told = line;
    Micros now = watch_now(caller->watch);
    Json *notes = json_put(line, STAMP, json_object_new_object());
    json_put_text(line, "session", caller->session->id);
    json_put_time(line, "ts", now);
    json_put_int(notes, "pid", caller->harness->pid);
    json_put_time(notes, "connected", now);
    return recorder_take_line(caller->watch->recorder, line).decision;
}

static bool add(const Asking *asking, const Caller *caller, guint32 uid, const char *agent,
                GError **error)
{
    Json *fields = asking->fields;
    if (!field_text(fields, "text"))
        return fail(error, "expected the text");
    Provenance provenance =
        provenance_named(field_text(fields, "provenance")
                             ?: provenance_names[caller->process ? PROVENANCE_AGENT_INFERRED
                                                                 : PROVENANCE_USER_DIRECT]);
    if (provenance == PROVENANCE_USER_DIRECT && caller->process != caller->harness)
        provenance = PROVENANCE_UNTRUSTED_SESSION;
    g_autoptr(Redactor) redactor = redactor_new();
    redact_line(redactor, fields, EXPOSURE_NONE);
    g_autoptr(Json) decision = NULL;
    if (caller->harness) {
        g_autofree char *id = g_strdup_printf("e%u", ++caller->watch->lines);
        Json *line = log_event_new(LOG_MEMORY_WRITE, 0);
        json_put_text(line, "id", id);
        json_put_copy(line, "text", fields, "text");
        json_put_text(line, "provenance", provenance_names[provenance]);
        json_put_text(line, "action",
                      caller->process->join.action ? caller->process->join.action->id : NULL);
        decision = tell(caller, line);
    }
    Json *proposal =
        json_object_get(item_at(field(decision, "memory"), 0))
            ?: memory_judge(asking->daemon->lexicon, field_text(fields, "text"), provenance, false);
    json_push(json_put(asking->reply, "entries", json_object_new_array()), proposal);
    json_put_text(proposal, "agent", agent);
    json_put_copy(proposal, "justification", fields, "justification");
    return memories_keep(asking->daemon->store, uid, proposal, error);
}

bool recall_serve(const Asking *asking, GError **error)
{
    const struct ucred *peer = connection_peer(asking->connection);
    Json *fields = asking->fields;
    const char *verb = field_text(fields, "verb");
    Caller caller = {daemon_watch_of(asking->daemon, peer->pid)};
    caller.process = caller.watch ? host_process(watch_host(caller.watch), peer->pid) : NULL;
    caller.harness = !caller.process || caller.process->harness
                         ? caller.process
                         : process_harness_above(caller.process);
    caller.session = caller.harness ? caller.harness->join.session : NULL;
    if (caller.watch && is_one_of(verb, "trust revoke")) {
        watch_note_forgery(caller.watch, peer->pid, "memory");
        return fail(error, "refused: only a person outside the session may %s an entry", verb);
    }
    guint32 uid = caller.watch
                      ? correlator_context(recorder_correlator(caller.watch->recorder))->uid
                  : peer->uid == 0 && field(fields, "uid") ? (guint32)field_int(fields, "uid")
                                                           : peer->uid;
    const char *agent = caller.session ? caller.session->agent : field_text(fields, "agent");
    if (is_one_of(verb, "add load"))
        agent = agent ?: DEFAULT_AGENT;
    if (streq(verb, "add"))
        return add(asking, &caller, uid, agent, error);
    Json *entries = json_put(
        asking->reply, "entries",
        memories_serve(asking->daemon->store, uid, verb, agent, field_text(fields, "id"), error));
    for (gsize i = 0; caller.harness && streq(verb, "load") && i < items_count(entries); i++)
        json_object_put(tell(&caller, memories_as_input(item_at(entries, i))));
    return entries != NULL;
}
