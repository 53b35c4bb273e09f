/* The tree of watched processes. A parent is whoever called fork, whatever happens later. */
#pragma once

#include "correlator/process/image.h"
#include "correlator/process/taint.h"
#include "correlator/process/usage.h"

/* A Unix socket to a server outside the run: see leak/relays.h. */
typedef struct {
    guint64 socket;
    char *path;
    bool is_resolver;
} Relay;

Relay *relay_new(guint64 socket, const char *path, bool is_resolver);

/* An array that owns them. */
GPtrArray *process_relays_new(void);

struct Process {
    guint32 pid;
    guint64 serial; /* unlike a pid, never used again */
    Micros started;
    Process *parent;      /* or NULL */
    bool skips_ancestors; /* `parent` is a further ancestor, as those between have ended */
    bool exited;
    Image *image;
    guint execs;
    bool began_as_lone_shell;
    bool runs_itself_again; /* its program is the one before, or a runtime's copy of itself */
    guint files_packed;
    bool returns_workspace;
    bool was_cut_off; /* the guard has closed its sockets to relays */
    /*
     * Its read of a cloud's key, kept until it connects to that cloud, which explains the read; or
     * NULL.
     */
    TaintStep *unexplained_read;
    /*
     * The last file that it opened for writing before its exec, which is where a shell redirects;
     * or NULL.
     */
    char *output;
    Usage *usage;
    Spending spent, of_children;

    /* Its children inherit these. */
    guint32 user;
    guint32 steps;   /* see bpf/guard.h */
    bool elevated;   /* it became root through a set-uid program */
    bool installing; /* under the system's package manager */
    bool cloning;
    bool unannounced;          /* under a shell that the harness started while no call was open */
    bool by_user;              /* under one that it started while it waited for its user */
    bool under_install;        /* under a project's package manager that installs */
    bool under_install_script; /* under the install script of a package */
    bool under_builder;        /* under a program that runs many jobs at once */
    bool asked_resolver;       /* it asks a local service for names, so no DNS answer is seen */
    GPtrArray *relays;         /* Relay, or NULL; shared, and so never changed */
    char *container, *pod;     /* reference-counted, or NULL */

    Join join; /* its children inherit this. The session is NULL until a harness reports */
    bool joined_for_life;     /* the join outlasts the action's window */
    bool is_action_root;      /* it is the first process of its action */
    bool reports_for_session; /* it is the harness of a session, and its hook has called */
    bool reached_daemon;      /* it has called the daemon */
    bool awaits_hook_call;    /* it has done work that no call of its hook has accounted for yet */
    /* It is the harness's own process, whose traffic with the model is no leak. */
    bool is_harness_process;
    guint64 incident; /* the serial of the ancestor under which its findings are gathered */
    GPtrArray *held;  /* KernelEvent: deferred until its exec shows their action; or NULL */
    GPtrArray *taint; /* TaintStep: the secrets that may be in its memory; or NULL */
};

/* The process and then its ancestors, up to its harness. */
#define EACH_BELOW_HARNESS(each, process)                                                          \
    for (const Process *each = (process); /* NOLINT */                                             \
         each && !each->reports_for_session && !each->is_harness_process; each = each->parent)

Process *process_ref(Process *self);
void process_unref(Process *self);

/* Saves or loads a reference, which may be NULL. Deferred events are not saved. */
void process_archive(Archive *archive, Process **process);

/* For a table from a number to a process. */
ArchiveEntryFunc process_archive_entry;

/* The nearest ancestor that is a harness, or NULL. */
Process *process_harness_above(const Process *self);

/* Whether it is the harness itself, or a git that the harness runs with no shell between them. */
bool process_is_harness_or_its_git(const Process *self);

typedef struct Processes Processes;

Processes *processes_new(void);
void processes_free(Processes *self);

/* The living process, or NULL. */
Process *processes_find(const Processes *self, guint32 pid);

guint processes_count(const Processes *self);

/* Whether a pid is, or was until lately, of the tree. */
bool processes_had(const Processes *self, guint32 pid);

/* The pids, as guint32, of those that started before a time. */
GArray *processes_older(const Processes *self, Micros time);

/* The process and its forks that have not executed since, oldest first. */
GPtrArray *processes_forked_by(const Processes *self, Process *process);

/* Applies a fork or an exec, and returns the process of any event. */
Process *processes_apply(Processes *self, const Context *context, const KernelEvent *event);

void processes_remove(Processes *self, Process *process);

void processes_archive(Processes *self, Archive *archive);

/*
 * Whether it is part of a credential helper, which git's own client runs with a request as the last
 * word: `get`, `store`, or `erase` for a login that the server refused.
 */
bool process_helps_git_log_in(const Process *self, const char *requests);
