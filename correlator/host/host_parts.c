/* Passes a request on to the part of the Host that can serve it. */
#include "correlator/host/host_private.h"

const Process *host_process(const Host *self, guint32 pid)
{
    return processes_find(self->processes, pid);
}

const Processes *host_processes(const Host *self)
{
    return self->processes;
}

const Links *host_links(const Host *self)
{
    return self->links;
}

bool host_follows_socket(const Host *self, guint64 socket)
{
    return peers_follow_socket(self->peers, socket);
}

GPtrArray *host_memory_writers(const Host *self)
{
    return self->writers;
}

Touches *host_touches(const Host *self)
{
    return self->touches;
}

guint host_process_count(const Host *self)
{
    return processes_count(self->processes);
}

const HoldAnswer *host_hold_answer(const Host *self)
{
    return &self->answer;
}

const CommandVerdict *host_command_verdict(const Host *self)
{
    return commands_verdict(self->commands);
}

enum guard_mode host_guard_mode(const Host *self, const Session *session)
{
    return send_decision_guard_mode(session ?: self->first, self->is_sealed);
}

Refusals *host_refusals(const Host *self)
{
    return self->refusals;
}

char *host_secret_path(const Host *self, const KernelEvent *open)
{
    return secrets_path_of(self->secrets, open);
}

const Flow *host_flow(const Host *self)
{
    return self->flow;
}

const Contents *host_contents(const Host *self)
{
    return self->contents;
}

void host_bind(Host *self, Process *principal, Session *session)
{
    peer_auth_bind(self->peer_auth, principal, session);
}

void host_open_action(Host *self, Action *action)
{
    attribution_open(self->attribution, action);
}

void host_close_actions(Host *self, const Session *session, Micros now)
{
    attribution_close_all(self->attribution, session, now);
}
