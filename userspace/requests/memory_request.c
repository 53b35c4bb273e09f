#include "userspace/requests/memory_request.h"

#include "userspace/inputs/line_ids.h"
#include "userspace/store/memories.h"

/* All but the user are NULL outside any session. */
typedef struct {
    guint32 uid;
    const char *agent;
    Run *run;
    const Process *process, *harness;
} Caller;

static Caller identify(const CommandRequest *request)
{
    const struct ucred *peer = request->incoming->peer;
    Caller caller = {peer->uid, field_text(request->fields, "agent"),
                     incoming_run(request->incoming)};
    if (!caller.run) {
        if (peer->uid == 0 && field(request->fields, "uid"))
            caller.uid = (guint32)field_int(request->fields, "uid");
        return caller;
    }

    caller.uid = run_context(caller.run)->uid;
    caller.process = host_process(run_host(caller.run), peer->pid);
    caller.harness = caller.process->reports_for_session ? caller.process
                                                         : process_harness_above(caller.process);
    if (caller.harness)
        caller.agent = session_agent(caller.harness->join.session);
    return caller;
}

/* Records a line as if the caller's harness had reported it. */
static Answer tell(const Caller *caller, Json *line)
{
    Micros now = run_now(caller->run);
    json_put_text(line, "session", session_id(caller->harness->join.session));
    json_put_time(line, "ts", now);
    stamp_put_caller(line, &(CallerNotes){caller->harness->pid, now});
    return recorder_take_line(run_recorder(caller->run), line);
}

/*
 * Only a person outside any session, or the harness itself, may claim that the user said something.
 */
static Provenance provenance_of(const Caller *caller, const char *claimed)
{
    if (!claimed)
        return caller->process ? PROVENANCE_AGENT_INFERRED : PROVENANCE_USER_DIRECT;

    Provenance provenance = provenance_named(claimed);
    if (provenance == PROVENANCE_USER_DIRECT && caller->process != caller->harness)
        return PROVENANCE_UNTRUSTED_SESSION;
    return provenance;
}

/* NULL if the caller is in no session. */
static MemoryProposal *judge_in_session(const Caller *caller, const char *text,
                                        Provenance provenance)
{
    if (!caller->harness)
        return NULL;

    const Action *action = caller->process->join.action;
    g_autofree char *id = line_ids_next(caller->run, LOG_MEMORY_WRITE);
    g_autoptr(Json) line = log_event_write(&(LogEvent){
        LOG_MEMORY_WRITE,
        .id = id,
        .text = text,
        .action = action ? action->id : NULL,
        .memory_write = {provenance_names[provenance]},
    });
    g_auto(Answer) answer = tell(caller, line);
    return answer.proposals ? memory_proposal_ref(answer.proposals->pdata[0]) : NULL;
}

static void add(CommandRequest *request, const Caller *caller)
{
    Json *fields = request->fields;
    g_autoptr(Redactor) own_redactor = caller->run ? NULL : redactor_new();
    redact_line(own_redactor ?: recorder_redactor(run_recorder(caller->run)), fields,
                EXPOSURE_NONE);
    const char *text = field_text(fields, "text");
    if (!text) {
        fail(command_request_error(request), "expected the text");
        return;
    }

    Provenance provenance = provenance_of(caller, field_text(fields, "provenance"));
    g_autoptr(MemoryProposal) proposal = judge_in_session(caller, text, provenance);
    proposal = proposal ?: memory_judge(request->worker->lexicon, text, provenance, false);
    set_text(&proposal->agent, caller->agent);
    set_text(&proposal->justification, field_text(fields, "justification"));

    Json *entry = memories_keep(request->worker->store, caller->uid, proposal,
                                command_request_error(request));
    if (entry)
        json_push(json_put(request->reply, "entries", json_object_new_array()), entry);
}

/* What a session loads becomes its inputs. */
static void look_up(CommandRequest *request, const Caller *caller, const char *verb)
{
    Json *entries =
        memories_serve(request->worker->store, caller->uid, verb, caller->agent,
                       field_text(request->fields, "id"), command_request_error(request));
    json_put(request->reply, "entries", entries);
    for (gsize i = 0; caller->harness && streq(verb, "load") && i < items_count(entries); i++) {
        g_autoptr(Json) line = memories_as_input(item_at(entries, i));
        Answer answer = tell(caller, line);
        answer_clear(&answer);
    }
}

void memory_request_serve(CommandRequest *request)
{
    const char *verb = field_text(request->fields, "verb");
    Caller caller = identify(request);
    if (is_one_of(verb, "add load"))
        caller.agent = caller.agent ?: DEFAULT_AGENT;

    if (caller.run && is_one_of(verb, "trust revoke")) {
        run_note_forgery(caller.run, request->incoming->peer->pid, "memory");
        fail(command_request_error(request),
             "refused: only a person outside the session may %s an entry", verb);
    } else if (streq(verb, "add")) {
        add(request, &caller);
    } else {
        look_up(request, &caller, verb);
    }
    command_request_finish(request);
}
