#include "correlator/process/peer_auth.h"

#include "correlator/session/archive_references.h"

struct PeerAuth {
    GHashTable *harnesses; /* Session → Process */
};

PeerAuth *peer_auth_new(void)
{
    PeerAuth *self = g_new(PeerAuth, 1);
    self->harnesses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref);
    return self;
}

void peer_auth_free(PeerAuth *self)
{
    g_hash_table_unref(self->harnesses);
    g_free(self);
}

/* Whether the process may be only a step between a harness and its hook. */
static bool is_go_between(const Process *process)
{
    return process->parent && !process->skips_ancestors && !process->is_action_root &&
           !process->reports_for_session;
}

Process *peer_principal(Process *peer)
{
    Process *at = peer;
    /* `sh -c HOOK` executes the hook without a fork, so the hook may be a process's second exec. */
    bool shell_used = peer->began_as_lone_shell;
    if (peer->image->hook && peer->execs == 1U + shell_used && is_go_between(peer))
        at = peer->parent;
    else if (peer->execs > 0)
        return peer;
    while (is_go_between(at)) {
        bool shell = at->execs == 1 && at->image->lone_shell && !shell_used;
        if (at->execs > 0 && !shell)
            break;
        shell_used |= shell;
        at = at->parent;
    }
    return at;
}

Session *peer_parent_session(const Process *principal)
{
    if (principal->reports_for_session)
        return (Session *)session_parent(principal->join.session);
    if (principal->join.action)
        return principal->join.action->session;
    const Process *above = process_harness_above(principal);
    return above ? above->join.session : NULL;
}

const Process *peer_auth_harness(const PeerAuth *self, const Session *session)
{
    return g_hash_table_lookup(self->harnesses, session);
}

bool peer_auth_allows(const PeerAuth *self, const Process *principal, const Session *session)
{
    const Process *harness = peer_auth_harness(self, session);
    /* A session may be resumed by a new process, once the old one has ended. */
    return harness == principal || ((!harness || harness->exited) &&
                                    peer_parent_session(principal) == session_parent(session));
}

void peer_auth_bind(PeerAuth *self, Process *principal, Session *session)
{
    principal->reports_for_session = true;
    principal->awaits_hook_call = false;
    principal->join.session = session;
    /*
     * A nested harness gets a harness's exemptions only if it is a known program. Otherwise any
     * script could get them by calling the hook.
     */
    principal->is_harness_process =
        !session_parent(session) ||
        image_is_known_harness(principal->image, session_context(session));
    g_hash_table_insert(self->harnesses, session, process_ref(principal));
}

static void archive_harness(Archive *archive, void **session, void **process)
{
    *session = archive_session(archive, *session);
    process_archive(archive, (Process **)process);
}

void peer_auth_archive(PeerAuth *self, Archive *archive)
{
    archive_table(archive, self->harnesses, archive_harness);
}
