#include "correlator/host/peer_auth.h"

#include "correlator/gate/session.h"

struct Speakers {
    GHashTable *harnesses; /* Session → Process */
};

Speakers *speakers_new(void)
{
    Speakers *self = g_new(Speakers, 1);
    self->harnesses = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)process_unref);
    return self;
}

void speakers_free(Speakers *self)
{
    g_hash_table_unref(self->harnesses);
    g_free(self);
}

static bool is_go_between(const Process *process)
{
    return process->parent && !process->distant && !process->claimant && !process->harness;
}

Process *speaker_behind(Process *peer)
{
    Process *at = peer;
    /* A shell runs its only command in its own place, so the hook may be a process's second exec.
     */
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

Session *speaker_employer(const Process *speaker)
{
    if (speaker->harness)
        return (Session *)speaker->join.session->parent;
    if (speaker->join.action)
        return speaker->join.action->session;
    const Process *above = process_harness_above(speaker);
    return above ? above->join.session : NULL;
}

const Process *speakers_harness(const Speakers *self, const Session *session)
{
    return g_hash_table_lookup(self->harnesses, session);
}

bool speakers_allow(const Speakers *self, const Process *speaker, const Session *session)
{
    const Process *harness = speakers_harness(self, session);
    /* A session may be resumed by a new process, once the old one has ended. */
    return harness == speaker ||
           ((!harness || harness->exited) && speaker_employer(speaker) == session->parent);
}

void speakers_bind(Speakers *self, Process *speaker, Session *session)
{
    speaker->harness = true;
    speaker->join.session = session;
    /* Else a script could win a harness's freedoms just by speaking. */
    speaker->own_work =
        !session->parent || image_is_known_harness(speaker->image, session->context);
    g_hash_table_insert(self->harnesses, session, process_ref(speaker));
}
