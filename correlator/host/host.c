#include "correlator/host/host.h"

#include "correlator/findings/kinds.h"
#include "correlator/host/attribution.h"

#define HELD_EVENTS_MAX 64

struct Host {
    const Context *context;
    Findings *findings;
    Session *first;
    JoinedFunc *joined;
    void *data;
    Processes *processes;
    Speakers *speakers;
    Attribution *attribution;
    Flow *flow;
    GPtrArray *waiting; /* Process: those with held events */
};

Host *host_new(const Context *context, Findings *findings, Session *first, JoinedFunc *joined,
               void *data)
{
    Host *self = g_new(Host, 1);
    *self = (Host){context, findings,        first,          joined,
                   data,    processes_new(), speakers_new(), .flow = flow_new(context)};
    self->attribution = attribution_new(self->speakers);
    self->waiting = g_ptr_array_new_with_free_func((GDestroyNotify)process_unref);
    return self;
}

void host_free(Host *self)
{
    g_ptr_array_unref(self->waiting);
    attribution_free(self->attribution);
    speakers_free(self->speakers);
    processes_free(self->processes);
    flow_free(self->flow);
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

static void release(Host *self, Process *process)
{
    g_autoptr(GPtrArray) held = g_steal_pointer(&process->held);
    EACH (const KernelEvent, event, held) {
        Join join = join_of(self, process, event);
        self->joined(self->data, event, &join);
    }
    g_ptr_array_remove(self->waiting, process);
}

void host_release(Host *self, Micros time)
{
    while (self->waiting->len && ((Process *)self->waiting->pdata[0])->started < time)
        release(self, self->waiting->pdata[0]);
}

/* A child shows which call it serves only when it executes, so its first events wait for that. */
static bool hold(Host *self, Process *process, const KernelEvent *event)
{
    if (event->kind == KERNEL_FORK && attribution_awaits(self->attribution, process)) {
        process->held = g_ptr_array_new_with_free_func((GDestroyNotify)kernel_event_free);
        g_ptr_array_add(self->waiting, process_ref(process));
    }
    if (!process->held)
        return false;
    if (event->kind == KERNEL_EXEC || event->kind == KERNEL_EXIT ||
        process->held->len == HELD_EVENTS_MAX) {
        release(self, process);
        return false;
    }
    g_ptr_array_add(process->held, kernel_event_copy(event));
    return true;
}

void host_take(Host *self, const KernelEvent *event)
{
    Process *process = processes_apply(self->processes, self->context, event);
    if (event->kind == KERNEL_EXEC)
        attribution_claim(self->attribution, process);
    Observation seen = {
        self->context, self->findings, event, process, join_of(self, process, event), NULL};
    if (!event->folded)
        seen.secret_read = flow_apply(self->flow, process, &seen.join, event);
    findings_observe(&seen);
    if (!hold(self, process, event))
        self->joined(self->data, event, &seen.join);
    if (event->kind == KERNEL_EXIT)
        processes_remove(self->processes, process);
}

Process *host_vouch(Host *self, const LogEvent *event, const Session *session, const char **refusal)
{
    Json *stamp = field(event->fields, STAMP);
    Process *peer = processes_find(self->processes, field_int(stamp, "pid"));
    /* One that started after the connection was made has only inherited the caller's pid. */
    if (!peer || peer->started > field_time(stamp, "connected")) {
        *refusal = "the caller is not a living process of this run";
        return NULL;
    }
    Process *speaker = speaker_behind(peer);
    if (!session || speakers_allow(self->speakers, speaker, session))
        return speaker;
    *refusal = "only a session's harness, or the hook that it starts, may speak for it";
    Join join = with_session(self, peer->join);
    tampering_note_forgery(self->findings, peer, &join, event);
    return NULL;
}

bool host_has_process(const Host *self, guint32 pid)
{
    return processes_find(self->processes, pid) != NULL;
}

void host_bind(Host *self, Process *speaker, Session *session)
{
    speakers_bind(self->speakers, speaker, session);
}

void host_open_action(Host *self, Action *action)
{
    attribution_open(self->attribution, action);
}

void host_close_actions(Host *self, const Session *session, Micros now)
{
    attribution_close_all(self->attribution, session, now);
}

bool host_overflowed(const Host *self)
{
    return flow_overflowed(self->flow);
}
