/* What Sidelight itself notes on a line of a session log. No caller can set any of it. */
#pragma once

#include "correlator/base/json.h"

/* The line's member that holds the stamp. */
#define STAMP "sidelight"

/* Who sent the line, and what the daemon found out on its arrival. */
typedef struct {
    guint32 pid;
    Micros connected;
    bool observe;      /* the hook will deny nothing */
    const char *known; /* the text of the memory file that the call is about */

    /* The rest is set only on a session's first line. */
    const char *agent;
    const char *home; /* if it is not the run's */
    bool environment_has_credential;
    const char *version; /* of the harness, if that can be told */
} CallerNotes;

/* What the optional model made of the line. */
typedef struct {
    bool has_coherence;
    double coherence;
    const char *subtask;
    bool instructs;
    const char *failure; /* why there was no answer */
} ModelOpinion;

/*
 * Everything that kernel events contributed to the decision on this line. With it, a restarted
 * daemon can rebuild a session from its lines alone, without reading those events again.
 */
typedef struct {
    bool refused;     /* its sender may not report for the session */
    guint32 parent;   /* if it began a child session, the parent's number plus 1; else 0 */
    bool piped;       /* the turn came on the harness's standard input */
    guint32 exposure; /* the Exposure of the call that it is the result of */
    Json *signals;    /* the kernel's signals that count towards the call's anomaly score */
    bool strong_signal;
    bool alarmed; /* the call came after a high finding */
    bool lifts;   /* the turn allows what the kernel has refused */
} KernelNotes;

/* The stamp of one line. Its strings point into that line. */
typedef struct {
    guint64 seq;         /* its place in the run's one stream of events */
    bool replayed;       /* it comes from the store, where it has been judged before */
    const char *earlier; /* if this run resumes the session: the run that first had the line */
    Json *credentials;   /* the digits of the marks in its call that are known values or tokens */
    CallerNotes caller;
    ModelOpinion model;
    KernelNotes kernel;
} Stamp;

Stamp stamp_read(Json *line);

/* Each of these adds to the line's stamp. */
void stamp_put_seq(Json *line, guint64 seq);
void stamp_put_earlier(Json *line, const char *run);
void stamp_put_credentials(Json *line, const GPtrArray *marks);
void stamp_put_caller(Json *line, const CallerNotes *caller);
void stamp_put_model(Json *line, const ModelOpinion *model);
void stamp_put_kernel(Json *line, const KernelNotes *kernel);
