/* What flow.c shares with flow_files.c, for files and pipes, and flow_servers.c, for loopback. */
#pragma once

#include "correlator/leak/flow.h"

struct Flow {
    const Context *context;
    const Contents *contents;
    const Processes *processes;
    GHashTable *young, *old; /* FileId → taint */
    bool overflowed;
    GHashTable *exposed;   /* an Action that has no result yet → taint */
    GHashTable *marks;     /* a redacted value → taint */
    GHashTable *listeners; /* port → Process */
    GArray *servers_reached;
    Carriers *carriers;
};

/* One event on its way through the flow. */
typedef struct {
    Flow *flow;
    Process *process;
    const Join *join;
    const KernelEvent *event;
    const Observation *seen;
} FlowEvent;

/* flow.c. `words` become the step's line of evidence. */
TaintStep *step_after(const FlowEvent *flow_event, TaintStep *before, TaintLevel level,
                      const char *words);
void add_step(const FlowEvent *flow_event, GPtrArray **taint, TaintStep *step);

/* Gives the process a secret that it has not got from that secret's own file. */
void add_first_step(const FlowEvent *flow_event, const char *path, TaintLevel level,
                    const char *words);

/* flow_files.c */
GHashTable *objects_new(void);
void follow_read(const FlowEvent *flow_event);
void follow_write(const FlowEvent *flow_event);

/* flow_servers.c */
void follow_loopback(const FlowEvent *flow_event);
