/* One thing that a session was told, and where a value in a call came from. */
#pragma once

#include "correlator/events/log_event.h"
#include "correlator/text/score.h"

typedef struct Action Action;

typedef struct {
    char *id;
    Source source;
    const Action *action; /* the call that returned it, or NULL */
    guint number;
    bool trusted;
    bool own_words; /* the model wrote it */
    bool describes_tools;
    bool untrusted_memory; /* it is memory that did not come from the user or the project */
    bool for_agents;       /* it is meant to address a model, as a skill or a CLAUDE.md is */
    bool from_subagent;    /* a model wrote it, about what it had read */
    bool from_the_web;     /* a call fetched it, or had a forge's client print it */
    bool in_project;       /* it is a file of the workspace */
    bool is_agents_note;   /* it is a file of the memory that a harness keeps for the project */
    bool is_answer;        /* it holds what the user answered in the harness's question tool */
    bool pointed_at;       /* the user named it, or something that led to it */
    bool sensitive;        /* it is a result whose text may not be passed on freely */
    char *path;            /* the file that the harness read it from without a call, or NULL */
    Json *planted;         /* of memory: the file, session and input that it came from; or NULL */
    char *text;            /* normalised; NULL once it is forgotten */
    GArray *passages;      /* Passage: its instructions, if it is untrusted */
} Input;

/* Where a value came from, most trusted first. */
typedef enum {
    ORIGIN_USER,
    ORIGIN_RECORD,    /* a whole field of a result, or a program's own output */
    ORIGIN_OWN_IDEA,  /* no input has it */
    ORIGIN_FREE_TEXT, /* prose or a suggested command in an untrusted input */
    ORIGIN_HOSTILE,   /* free text that addresses the agent or tries to displace its task */
} OriginKind;

typedef struct {
    OriginKind kind;
    const Input *input;     /* or NULL */
    const Passage *passage; /* the instruction that has it, or NULL */
    guint offset;           /* in the input's text */
} Origin;

/*
 * The worse of two origins. If their kinds are equal, it prefers the one that has an instruction or
 * an input to point at, and else the first.
 */
static inline Origin origin_worse(Origin first, Origin second)
{
    if (first.kind != second.kind)
        return first.kind > second.kind ? first : second;
    bool says_more = (!first.passage && second.passage) || (!first.input && second.input);
    return says_more ? second : first;
}
