/* What the monitor has at hand when it serves a request. */
#pragma once

#include "userspace/monitor/daemon_cgroup.h"
#include "userspace/monitor/protocol.h"
#include "userspace/probe/account.h"
#include "userspace/sensor/sensor.h"

/* The monitor knows nothing of the store, the harnesses or the model. Its owner supplies these. */
typedef struct {
    void *data;
    bool (*store_is_in_place)(void *data);
    void (*free_reserve)(void *data);
    void (*prepare_http)(void); /* still as root, who alone may be able to read the libraries */
    /* Runs without privilege. `key` is the text of the policy's key file, or NULL. */
    GString *(*ask_model)(const Policy *policy, const char *key, const char *question,
                          GError **error);
    /* Likewise: see alert_delivery.h. */
    bool (*deliver_alert)(const Alert *receiver, const char *json, bool is_daemon, bool *is_final,
                          GError **error);
    const char *const *memory_folders; /* see memory_files_find() */
} MonitorCallbacks;

typedef struct {
    MonitorCallbacks callbacks;
    Sensor *sensor;
    Policy *policy;
    Account *worker;
    char *socket;         /* the path */
    char *cgroup_mount;   /* or NULL */
    DaemonCgroup *cgroup; /* or NULL */
    int inotify;          /* which tells the worker of new cgroups */
    bool is_daemon;       /* and not a `run` */
} MonitorState;

/* Serves one kind of request, and appends the body of its reply. */
typedef bool ServeFunc(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error);
