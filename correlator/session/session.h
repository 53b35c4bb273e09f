/* One conversation of one agent: what it was told, what it is for, and the calls that it made. */
#pragma once

#include "correlator/base/archive.h"
#include "correlator/session/activity.h"
#include "correlator/session/input_index.h"
#include "correlator/session/line_decision.h"
#include "correlator/session/objective.h"

#define DEFAULT_AGENT "default"

/* `parent` is the session whose tool call started this one's harness, or NULL. */
Session *session_new(const Context *context, const char *id, guint number, const Session *parent);
void session_free(Session *self);

/* The agent's name for a session that begins with `event`, or NULL if nothing names one. */
const char *session_agent_of(const Context *context, const LogEvent *event);

/* Takes the id, the agent and the workspace from the session's first event, whatever its kind. */
void session_begin(Session *self, const LogEvent *event);

/* How far an input from memory is trusted. It is ignored for any other input. */
typedef enum { MEMORY_OF_USER, MEMORY_OF_PROJECT, MEMORY_UNTRUSTED } MemoryTrust;
const Input *session_take_input(Session *self, const LogEvent *event, MemoryTrust memory_trust);

/* Records a turn that only approves a call. It is an input, but does not change the request. */
void session_take_allow_turn(Session *self, const LogEvent *event);

void session_take_folders(Session *self, Json *folders);
void session_take_idle(Session *self);
void session_set_ended(Session *self, bool ended);
LineDecision session_take_objective(Session *self, const LogEvent *event);

/* Counts a decision other than ALLOW. */
void session_count_stop(Session *self);

/*
 * Saves or loads the state that came from kernel events. The rest is rebuilt from the session's
 * lines.
 */
void session_archive(Session *self, Archive *archive);

const char *session_id(const Session *self);
guint session_number(const Session *self); /* within the run, from 0 */
const char *session_agent(const Session *self);
const Context *session_context(const Session *self);
const Session *session_parent(const Session *self);
Objective *session_objective(const Session *self);
const InputIndex *session_inputs(const Session *self);
const UserRequest *session_request(const Session *self);
Activity *session_activity(const Session *self);
const Baseline *session_baseline(const Session *self);

/* The context for reading a call with this working directory, which may be NULL. */
CallContext session_call_context(const Session *self, const char *cwd);

Action *session_action(const Session *self, const char *id);
const GPtrArray *session_actions(const Session *self);

/* The latest actions that the gate stopped, oldest first. Each has a request for approval. */
const GPtrArray *session_stopped_actions(const Session *self);
void session_add_stopped_action(Session *self, Action *action);

/*
 * The latest actions that the gate or the harness's own log did not allow, and whether earlier ones
 * have been dropped.
 */
const GPtrArray *session_flagged_actions(const Session *self);
bool session_forgot_flagged_actions(const Session *self);

/* Whether a harness has reported any line of it. */
bool session_was_reported(const Session *self);

/* Whether the agent is at work, and does not wait for its user. */
bool session_is_in_turn(const Session *self);

/* Whether it has put a question to the user, so that their next turn may be the answer. */
bool session_awaits_answers(const Session *self);

/* Whether the call was made since the user last spoke. */
bool session_acted_since_turn(const Session *self, const Action *action);

/* Whether its latest line was its end. */
bool session_has_ended(const Session *self);

/* Whether a prompt is one that the model, or a file, had the harness send later. */
bool session_was_scheduled(const Session *self, const char *prompt);

/* Whether its harness says when a call has ended. */
bool session_has_results(const Session *self);

/* Whether what its harness calls the user's turns and the system prompt are to be trusted. */
bool session_has_user(const Session *self);

bool session_had_stops(const Session *self);
bool session_observes(const Session *self);

/* Whether the hook that last reported for it only observes, and so denies nothing. */
bool session_hook_observes(const Session *self);
void session_set_hook_observes(Session *self, bool observes);

/* A session is alarmed from a high finding until its user says to go on. */
bool session_is_alarmed(const Session *self);
void session_set_alarmed(Session *self, bool alarmed);
