/* The tree of watched processes. A parent is whoever called fork, whatever happens later. */
#pragma once

#include "correlator/process/image.h"
#include "correlator/process/taint.h"
#include "correlator/process/usage.h"

/* A Unix socket to a server outside the run: see relays.h. */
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
    bool skips_ancestors; /* ancestors that ended were left out between it and `parent` */
    bool exited;
    Image *image;
    guint execs;
    bool began_as_lone_shell;
    bool runs_itself_again; /* its program is the one before, or a runtime's copy of itself */
    guint files_packed;
    bool returns_workspace;
    bool was_cut_off; /* from its relays, by the guard */
    bool has_opened;  /* any file, since it executed */
    TaintStep
        *unexplained_read; /* its read of a cloud's key, until it turns to that cloud; or NULL */
    char *output; /* the file that it last opened for writing before it executed, or NULL */
    Usage *usage;
    Spending spent, of_children;

    /* Its children inherit these. */
    guint32 user;
    bool elevated;   /* by a set-uid program */
    bool installing; /* under the system's package manager */
    bool cloning;
    bool unannounced;          /* under a shell that the harness started while no call was open */
    bool by_user;              /* under one that it started while it waited for its user */
    bool under_install;        /* under a project's package manager that installs */
    bool under_install_script; /* under the install script of a package */
    bool under_builder;        /* under a program that runs many jobs at once */
    bool asked_resolver;       /* a service looks up its names, so their answers are not seen */
    GPtrArray *relays;         /* Relay, or NULL; shared, and so never changed */
    char *container, *pod;     /* reference-counted, or NULL */

    Join join; /* which its children inherit; the session is NULL until a harness speaks */
    bool joined_for_life;     /* the join outlasts the action's window */
    bool is_action_root;      /* it, and no ancestor, was found to be the action's */
    bool reports_for_session; /* it is the harness of a session, and its hook has called */
    bool reached_daemon;      /* it has called the daemon */
    bool awaits_hook_call; /* it has worked since its hook last called, with nothing to show for it
                            */
    bool is_harness_process; /* is a harness, whose traffic with its model is no leak */
    guint64 incident;        /* the serial of the ancestor under which its findings are gathered */
    GPtrArray *held;         /* KernelEvent: those that wait to learn their action; or NULL */
    GPtrArray *taint;        /* TaintStep: the secrets that may be in its memory; or NULL */
};

Process *process_ref(Process *self);
void process_unref(Process *self);

/* For a reference that may be NULL. Events that it holds back are not saved. */
void process_archive(Archive *archive, Process **process);

/* For a table from a number to a process. */
ArchiveEntryFunc process_archive_entry;

/* The nearest ancestor that is a harness, or NULL. */
Process *process_harness_above(const Process *self);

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

/* The process, and those that have come of it by forks alone, oldest first. */
GPtrArray *processes_forked_by(const Processes *self, Process *process);

/* Applies a fork or an exec, and returns the process of any event. */
Process *processes_apply(Processes *self, const Context *context, const KernelEvent *event);

void processes_remove(Processes *self, Process *process);

void processes_archive(Processes *self, Archive *archive);
