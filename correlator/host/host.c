#include "correlator/host/host.h"

#include "correlator/base/paths.h"
#include "correlator/gate/scores/anomaly.h"
#include "correlator/host/host_private.h"
#include "correlator/host/memory_writers.h"
#include "correlator/host/touches.h"
#include "correlator/leak/destinations.h"
#include "correlator/leak/relays.h"
#include "correlator/session/session.h"

#define HELD_EVENTS_MAX 64

Host *host_new(const Context *context, Session *first, HostSink sink)
{
    Host *self = g_new(Host, 1);
    *self = (Host){context, first, sink, processes_new(), peer_auth_new()};
    self->contents = contents_new();
    self->links = links_new(context);
    self->refusals = refusals_new(context);
    self->removals = removals_new();
    self->touches = touches_new();
    self->answer = (HoldAnswer){0, g_array_new(FALSE, FALSE, sizeof(guint64)),
                                g_array_new(FALSE, FALSE, sizeof(guint32))};
    self->flow = flow_new(context, self->contents, self->processes);
    self->secrets = secrets_new(context, self->contents, self->links);
    self->lost_steps = lost_steps_new();
    self->peers = peers_new(context, sink.joined, sink.data);
    self->accounting = accounting_new();
    self->writers = memory_writers_new();
    self->commands = commands_new();
    self->attribution = attribution_new(self->peer_auth);
    self->waiting = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref);
    return self;
}

void host_free(Host *self)
{
    g_ptr_array_unref(self->waiting);
    awaited_hook_clear(&self->awaited_hook);
    attribution_free(self->attribution);
    peer_auth_free(self->peer_auth);
    processes_free(self->processes);
    flow_free(self->flow);
    secrets_free(self->secrets);
    lost_steps_free(self->lost_steps);
    peers_free(self->peers);
    contents_free(self->contents);
    links_free(self->links);
    refusals_free(self->refusals);
    removals_free(self->removals);
    touches_free(self->touches);
    g_array_unref(self->answer.shut);
    g_array_unref(self->answer.tainted);
    accounting_free(self->accounting);
    g_ptr_array_unref(self->writers);
    commands_free(self->commands);
    g_free(self);
}

static Join with_session(const Host *self, Join join)
{
    join.session = join.action ? join.action->session : join.session ?: self->first;
    return join;
}

static Join join_of(const Host *self, const Process *process, const KernelEvent *event)
{
    return with_session(self, attribution_join(self->attribution, process, event));
}

static void release_deferred(Host *self, Process *process)
{
    g_autoptr(GPtrArray) held = g_steal_pointer(&process->held);
    EACH (const KernelEvent, event, held) {
        Join join = join_of(self, process, event);
        self->sink.joined(self->sink.data, event, &join);
    }
    g_ptr_array_remove(self->waiting, process);
}

static void note_gap(const Host *self, const Session *session, GapKind kind, const char *detail)
{
    self->sink.gap(self->sink.data, session, (Gap){kind, detail});
}

static void note_overflows(const Host *self)
{
    if (flow_overflowed(self->flow))
        note_gap(self, NULL, GAP_FLOW,
                 "there were so many secrets, or they reached so many files, pipes or results, "
                 "that not all are followed");
    if (secrets_overflowed(self->secrets))
        note_gap(
            self, NULL, GAP_FLOW,
            "there are so many secret files, or new names for them, that not all are followed");
    if (peers_overflowed(self->peers))
        note_gap(
            self, NULL, GAP_LIMIT,
            "there were so many connections or DNS answers that some addresses lost their names");
    if (commands_overflowed(self->commands))
        note_gap(self, NULL, GAP_LIMIT,
                 "so many files were downloaded that running a later one goes unnoticed");
}

void host_flush(Host *self, Micros time, UsageFunc *usage, void *data)
{
    while (self->waiting->len && ((Process *)self->waiting->pdata[0])->started < time)
        release_deferred(self, self->waiting->pdata[0]);
    peers_release(self->peers, time);
    note_overflows(self);

    Gap gap;
    if (awaited_hook_is_overdue(&self->awaited_hook, time, &gap)) {
        self->sink.gap(self->sink.data, self->first, gap);
        awaited_hook_clear(&self->awaited_hook);
    }
    if (usage)
        accounting_flush(self->accounting, usage, data);
}

void host_learn_secrets(Host *self, const LogEvent *event)
{
    secrets_learn(self->secrets, event->secrets.files);
    contents_learn(self->contents, event->secrets.files);
    links_learn(self->links, event->secrets.links);
    flow_learn_looks(self->flow, event->secrets.looks);
}

void host_note_loss(Host *self, Micros now)
{
    lost_steps_note_loss(self->lost_steps, now);
}

void host_note_result(Host *self, const Action *action, const char *text)
{
    flow_note_result(self->flow, action, text);
}

GArray *host_old_processes(const Host *self, Micros before)
{
    return processes_older(self->processes, before);
}

/*
 * Defers a new process's events, because only its exec shows which call it runs. Returns whether
 * this event was deferred.
 */
static bool defer_until_exec(Host *self, Process *process, const KernelEvent *event)
{
    if (event->kind == KERNEL_FORK && attribution_awaits(self->attribution, process)) {
        process->held = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_event_free);
        g_ptr_array_add(self->waiting, process_ref(process));
    }
    if (!process->held)
        return false;
    if (event->kind == KERNEL_EXEC || event->kind == KERNEL_EXIT ||
        process->held->len == HELD_EVENTS_MAX) {
        release_deferred(self, process);
        return false;
    }
    g_ptr_array_add(process->held, kernel_event_copy(event));
    return true;
}

/*
 * A program or a peer that the agent's baseline lacks counts towards the next action's anomaly
 * score.
 */
static void note_features(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    const Session *session = seen->join.session;
    if (!seen->join.action)
        return;

    if (event->kind == KERNEL_EXEC)
        anomaly_note_feature(session, "program", event->path);
    else if (event->kind == KERNEL_CONNECT && event->address && !host_is_loopback(event->address))
        anomaly_note_feature(session, "peer", event->host ?: event->address);
}

static void observe(Host *self, Observation *seen)
{
    const KernelEvent *event = seen->event;
    Process *process = seen->process;
    if (event->kind == KERNEL_EXEC ||
        (event->kind == KERNEL_CREDENTIALS && event->outcome == OUTCOME_DONE)) {
        seen->gained_root = event->uid == 0 && process->user != 0;
        process->user = event->uid;
    }
    SecretAccess access = secrets_recognise(self->secrets, process, &seen->join, event);
    seen->secret_read = flow_apply(self->flow, seen, access);
    seen->secret_is_new = access.secret && event->outcome == OUTCOME_DONE;
    if (event->outcome == OUTCOME_DENIED && !access.project)
        seen->secret_refused = access;
    seen->usage = accounting_apply(self->accounting, process, seen->join.session, event);
    self->is_sealed |=
        seen->secret_read || seen->secret_refused.secret ||
        (access.secret && seen->secret_is_new && streq(access.secret->name, "environment"));
    removals_note(self->removals, seen);
    relays_note(seen);
    if (!links_follow(self->links, event))
        note_gap(self, NULL, GAP_LIMIT, "so many links were made that a later one is not followed");
    note_features(seen);

    Gap gap;
    bool call_is_open = event->kind == KERNEL_EXEC && attribution_is_busy(self->attribution);
    if (blind_spot_in(seen, call_is_open, &gap))
        self->sink.gap(self->sink.data, seen->join.session, gap);
    awaited_hook_note(&self->awaited_hook, seen);
    if (!memory_writers_note(self->writers, seen))
        note_gap(self, seen->join.session, GAP_MEMORY,
                 "so many memory files were written that some may not have been judged");
}

static void answer_hold(Host *self, Observation *seen, KernelEvent *event)
{
    HoldAnswer *answer = &self->answer;
    const GArray *servers = flow_servers_reached(self->flow);
    answer->bits = 0;
    answer->ends_process = false;
    g_array_set_size(answer->shut, 0);
    g_array_append_vals(g_array_set_size(answer->tainted, 0), servers->data, servers->len);
    send_decision_answer_hold(seen, answer);
    commands_take(self->commands, seen, answer);

    event->outcome = answer->bits & HOLD_PASSES ? OUTCOME_DONE : OUTCOME_DENIED;
    if (event->outcome == OUTCOME_DENIED && event->address)
        peers_note_refusal(self->peers, event->socket);
}

/*
 * Works out who the event's peer is. A host name that may carry data is masked before anything
 * stores it. Returns the masked name, which the event now points to, or NULL.
 */
static char *identify_peer(Host *self, Observation *seen, KernelEvent *event)
{
    bool brings_name =
        event->kind == KERNEL_NAME || (event->kind == KERNEL_HOLD && streq(event->via, VIA_QUERY));
    char *masked = brings_name && event->host ? destination_mask(seen) : NULL;
    event->host = masked ?: event->host;
    PeerFacts facts = peers_apply(self->peers, seen->process, event);
    seen->name_is_credible = facts.name_is_credible;
    seen->connection_is_incoming = facts.is_incoming;
    seen->is_tls_hello = facts.is_tls_hello;
    seen->peer_is_in_run = flow_has_listener(self->flow, event);
    seen->name_is_credible |=
        streq(event->via, VIA_PROXY) && flow_has_sandbox_proxy(self->flow, event);
    if (facts.is_refused && event->kind == KERNEL_SEND)
        event->outcome = OUTCOME_DENIED;
    return masked;
}

/*
 * If the home folder is a link, the kernel reports the real path and the policy knows the other.
 * This rewrites `*path` to the policy's spelling, and returns the new string or NULL.
 */
static char *name_through_home(const Host *self, const char **path)
{
    char *linked = links_through_home(self->links, *path);
    if (linked && !objective_in_workspace(session_objective(self->first), *path))
        *path = linked;
    return linked;
}

void host_take(Host *self, const KernelEvent *given)
{
    KernelEvent event = *given;
    if (event.kind == KERNEL_CLOSE) {
        if (!peers_close(self->peers, &event))
            self->sink.joined(self->sink.data, &event, &(Join){self->first});
        return;
    }
    /* These variables only own the strings that `event` points to. */
    G_GNUC_UNUSED g_autofree char *path = name_through_home(self, &event.path);
    G_GNUC_UNUSED g_autofree char *other = name_through_home(self, &event.other);
    Process *process = processes_apply(self->processes, self->context, &event);
    if (event.kind == KERNEL_EXEC)
        attribution_match(self->attribution, process);
    event.outside |= event.target_run_unknown && !processes_had(self->processes, event.target);

    Observation seen = {self->context,  &event,         process,        {self->first},
                        self->contents, self->refusals, self->is_sealed};
    lost_steps_take(self->lost_steps, process, &event);
    seen.may_lack_events = lost_steps_any_since(self->lost_steps, process->started);
    seen.join = event.host ? join_of(self, process, &event) : seen.join;
    G_GNUC_UNUSED g_autofree char *name = event.address ? identify_peer(self, &seen, &event) : NULL;
    seen.join = join_of(self, process, &event);
    const char *written = observation_written_path(&seen);
    g_autofree char *known_name =
        written ? links_known_name(self->links, written, event.file) : NULL;
    seen.known_name = known_name;
    if (self->context->policy->undo.mib > 0)
        touches_note(self->touches, &seen);
    if (!event.folded)
        observe(self, &seen);
    if (event.kind == KERNEL_HOLD)
        answer_hold(self, &seen, &event);
    else
        commands_take(self->commands, &seen, NULL);
    if (event.kind == KERNEL_COMMAND && seen.was_refused)
        event.outcome = OUTCOME_DENIED;
    self->sink.observed(self->sink.data, &seen);

    bool opens = event.address && (event.kind == KERNEL_CONNECT || event.kind == KERNEL_ACCEPT);
    if (!(opens && peers_open(self->peers, &event, &seen.join)) &&
        !defer_until_exec(self, process, &event))
        self->sink.joined(self->sink.data, &event, &seen.join);
    if (event.kind == KERNEL_EXIT)
        processes_remove(self->processes, process);
}

Process *host_authenticate(Host *self, const LogEvent *event, const Session *session,
                           const char **refusal)
{
    Process *peer = processes_find(self->processes, event->stamp.caller.pid);
    /* A process that started after the connection was made is not the caller: it reuses its pid. */
    if (!peer || peer->started > event->stamp.caller.connected) {
        *refusal = "the caller is not a living process of this run";
        return NULL;
    }
    peer->reached_daemon = true;
    Process *principal = peer_principal(peer);
    /* A harness's MCP proxy may report calls and their results, but never a trusted input. */
    bool reports = event->kind == LOG_ACTION ||
                   (event->kind == LOG_INPUT && event->input.source == SOURCE_MCP_RESPONSE);
    if (peer->image->proxy && reports && !peer->join.action && !peer->reports_for_session)
        principal = process_harness_above(peer) ?: peer->parent ?: peer;
    if (!session || peer_auth_allows(self->peer_auth, principal, session))
        return principal;
    *refusal = "only a session's harness, or the hook that it starts, may report for it";
    Join join = with_session(self, peer->join);
    self->sink.forged(self->sink.data, peer, &join, event);
    return NULL;
}

void host_note_forgery(Host *self, const LogEvent *event)
{
    const Process *peer = processes_find(self->processes, event->forgery.pid);
    Join join = with_session(self, peer ? peer->join : (Join){0});
    if (peer)
        self->sink.forged(self->sink.data, peer, &join, event);
}

void host_note_hook_call(Host *self, guint32 pid)
{
    Process *hook = processes_find(self->processes, pid);
    if (hook)
        hook->reached_daemon = true;
}

bool host_prompt_was_piped(const Host *self, const Session *session, const char *text)
{
    const Process *harness = peer_auth_harness(self->peer_auth, session);
    if (!harness || !image_takes_prompt_from_input(harness->image))
        return false;

    g_autofree char *prompt = g_strstrip(g_strdup(text));
    for (char **word = harness->image->argv + 1; *word; word++)
        if (strstr(*word, prompt))
            return false;
    return true;
}

Observation host_preview(const Host *self, const KernelEvent *event)
{
    Process *process = processes_find(self->processes, event->pid);
    return (Observation){self->context, event, process,
                         process ? join_of(self, process, event) : (Join){self->first},
                         self->contents};
}

void host_archive(Host *self, Archive *archive)
{
    accounting_archive(self->accounting, archive);
    processes_archive(self->processes, archive);
    peer_auth_archive(self->peer_auth, archive);
    attribution_archive(self->attribution, archive);
    flow_archive(self->flow, archive);
    secrets_archive(self->secrets, archive);
    lost_steps_archive(self->lost_steps, archive);
    peers_archive(self->peers, archive);
    memory_writers_archive(self->writers, archive);
    commands_archive(self->commands, archive);
    contents_archive(self->contents, archive);
    links_archive(self->links, archive);
    refusals_archive(self->refusals, archive);
    removals_archive(self->removals, archive);
    awaited_hook_archive(&self->awaited_hook, archive);
    ARCHIVE(archive, self->is_sealed);
}
