/* The correlator's insides: correlator.c takes facts and kernel events, session_lines.c sessions'
 * lines. */
#pragma once

#include "correlator/correlator.h"

struct Correlator {
    Context context;
    Sink sink;
    GPtrArray *policies; /* all that were ever in force, because old findings point into them */
    GPtrArray *sessions;
    GHashTable *sessions_by_id;
    Findings *findings;
    Host *host; /* NULL unless the run is watched */
    /* The line is from before a checkpoint, so the host must not get it again. */
    bool recalling;
    guint lines;
};

Session *correlator_add_session(Correlator *self, const char *id, const Session *parent);
void correlator_announce(const Correlator *self, const Session *session);

/* session_lines.c */
Answer correlator_take_session_line(Correlator *self, const LogEvent *event);

/* The host, if it is to be told of the line at hand; else NULL. */
static inline Host *correlator_live_host(const Correlator *self)
{
    return self->recalling ? NULL : self->host;
}

/*
 * Acts on a user's turn that approves a call, or says to go on. Returns true if the turn was only
 * such a reply, and so is no new request.
 */
bool correlator_take_reply(Correlator *self, Session *session, const LogEvent *event,
                           Answer *answer);

/* Takes back what the user has approved and is still unused, if their latest turn shows doubt. */
void correlator_take_second_thoughts(Correlator *self, Session *session, Micros time);
