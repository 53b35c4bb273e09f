/*
 * The terms that are counted over many sessions. Each is some fields with tabs between them, of
 * which the first says what the others are.
 *
 *   TERM_USE    harness NAME [VERSION]    mcp_server NAME    skill NAME    host NAME
 *   TERM_STOP   rule NAME PROGRAM         destination HOST   scope PATH    text PROGRAM
 *               act PROGRAM [COMMAND]     secret PATH HOST   finding KIND SUBJECT PROGRAM
 *
 * Each session also has a TERM_USE of one field, which shows that it was indexed with these kinds.
 */
#pragma once

#include "correlator/events/kernel_event.h"
#include "userspace/store/records/finding.h"

#define FIELD_BREAK "\t"
#define FIELDS_OF_SESSION "session"

/* Each of these appends to `terms`. `version` may be NULL. */
void fields_of_harness(const char *agent, const char *version, GPtrArray *terms);
void fields_of_call(const StoredDecision *decision, GPtrArray *terms);
void fields_of_event(const KernelEvent *event, GPtrArray *terms);
void fields_of_stop(const StoredDecision *decision, bool with_text, GPtrArray *terms);
void fields_of_finding(const StoredFinding *finding, GPtrArray *terms);
