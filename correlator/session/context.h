/* What all sessions of one run share. Each part arrives as an event. */
#pragma once

#include "correlator/call/work.h"
#include "correlator/events/log_event.h"
#include "correlator/policy/policy.h"
#include "correlator/text/lexicon.h"

typedef struct {
    const Lexicon *lexicon;
    const Policy *policy;
    Work *work;            /* NULL unless the saver has reported it */
    GHashTable *grants;    /* the key of each `always allow` in force */
    GHashTable *baselines; /* agent → Baseline */
    char *run;             /* a random name; the first session's too, until a harness reports */
    Micros started;
    Micros tolerance;       /* how far the times of an imported log may be off */
    gsize remembered_bytes; /* a limit on the text that a session keeps; 0 for the default */
    guint32 uid;
    char *host, *user, *home, *cwd;
    char *agent;             /* set with --agent */
    GPtrArray *destinations; /* the hosts of git remotes and mirrors as they stood at the start */
    GPtrArray *repositories; /* those remotes in full, as HOST/PATH */
    char *project;           /* the folder that the next three were read for, or NULL */
    GPtrArray *own_hosts;    /* those in the user's ssh config and the project's deploy settings */
    GPtrArray *default_branches; /* the HEAD of each remote */
    GPtrArray *packages;         /* the names of the project's dependencies and their programs */
    GPtrArray *proxies;          /* HOST:PORT */
    GPtrArray *resolvers, *search_domains;
    GPtrArray *networks; /* see HostSnapshot */
    GHashTable *hosts;   /* address → name, from /etc/hosts */
    GPtrArray *guarded;  /* the paths of Sidelight's own files */
    guint32 sensor_pid, worker_pid;
    bool has_cgroup;
    bool is_late; /* its processes were running already */
    bool environment_has_credential;
    bool with_lsm;
    bool contain;
    bool observe;
    bool untrusted_prompt;
    bool watched;  /* the stream has kernel events */
    bool imported; /* its session events were read from a log, not received live */
    bool learning; /* each session keeps a baseline of its own */
} Context;

void context_init(Context *self);
void context_clear(Context *self);

void context_take_run(Context *self, const RunInfo *run);
void context_take_snapshot(Context *self, const HostSnapshot *snapshot);
