/*
 * What a run's first line says. Both structs point into that line, and their lists are JSON arrays
 * of strings.
 */
#pragma once

#include "correlator/base/members.h"

/* The uid of a watched cgroup's run until something executes in it. */
#define NO_OWNER G_MAXUINT32

/* A user's surroundings, read before their agent can change them. */
typedef struct {
    guint32 uid;
    const char *user, *home, *cwd;
    bool environment_has_credential;
    Json *destinations; /* the hosts of git remotes and package mirrors */
    Json *repositories; /* those remotes in full, as HOST/PATH */
    Json *proxies;      /* HOST:PORT */
    Json *resolvers, *search_domains;
    Json *networks; /* the first half of each public IPv6 address of this machine */
    Json *hosts;    /* from /etc/hosts: an address, then its name, and so on */

    /*
     * The project's own places. Unlike `destinations`, they say nothing of where secrets may go. A
     * later snapshot that has no `user` replaces only these.
     */
    const char *project; /* its top folder */
    Json *own_hosts, *default_branches, *packages;
} HostSnapshot;

typedef struct {
    const char *id; /* a random name; the first session's too, until a harness reports */
    Micros started;
    const char *host, *version;
    const char *policy; /* its text */
    const char *agent;  /* set with --agent */
    bool observe, contain, untrusted_prompt;
    bool imported;          /* its session events were read from a log, not received live */
    Micros tolerance;       /* how far the times of such a log may be off */
    gsize remembered_bytes; /* a limit on the text that a session keeps, or 0; not stored */
    HostSnapshot snapshot;

    /* The rest is set only if the sensor watches the run. */
    const char *backend;
    gint64 sensor;                  /* identifies this load of the BPF programs */
    guint32 sensor_pid, worker_pid; /* of the monitor and of the worker */
    bool system_daemon;
    bool late;                /* its processes were running already */
    bool store_writable;      /* the agent could replace the store */
    const char *unsupervised; /* why `run` could not set up its supervisor, or NULL */
    guint32 tree;             /* the kernel's number for its processes */
    guint64 lost_before;      /* the events that earlier runs with that number had lost */
    Micros clock_offset;      /* from the sensor's clock to the wall's */
    const char *cgroup;
    guint64 cgroup_id;
    Json *guarded; /* the paths of Sidelight's own files */
} RunInfo;

extern const Member host_snapshot_members[];

RunInfo run_info_read(Json *line);
void run_info_write(const RunInfo *self, Json *line);
