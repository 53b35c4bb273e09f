/* Who may speak for a session. Any process of the agent can reach the socket, so ancestry decides.
 */
#pragma once

#include "correlator/host/process.h"

typedef struct Speakers Speakers;

Speakers *speakers_new(void);
void speakers_free(Speakers *self);

/* The process on whose behalf `peer` calls: itself, or the one that started it as a hook. */
Process *speaker_behind(Process *peer);

/* The session whose work `speaker` is part of, if it is a tool call or a helper; else NULL. */
Session *speaker_employer(const Process *speaker);

/* Whether `speaker` may speak for a session that already exists. */
bool speakers_allow(const Speakers *self, const Process *speaker, const Session *session);

/* Makes `speaker` the harness of `session`. */
void speakers_bind(Speakers *self, Process *speaker, Session *session);

/* NULL if none is known. */
const Process *speakers_harness(const Speakers *self, const Session *session);
