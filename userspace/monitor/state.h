/* What the monitor has at hand when it serves a request. */
#pragma once

#include "userspace/monitor/daemon_cgroup.h"
#include "userspace/monitor/datagrams.h"
#include "userspace/monitor/owners.h"
#include "userspace/probe/account.h"
#include "userspace/sensor/sensor.h"

/* The monitor knows nothing of the store, the harnesses or the model. Its owner supplies these. */
typedef struct {
    void *data;
    bool (*store_is_in_place)(void *data);
    void (*free_reserve)(void *data);
    /* Runs as root, because only root may be able to read the libraries that it loads. */
    void (*prepare_http)(void);
    /* Runs without privilege. `key` is the text of the policy's key file, or NULL. */
    GString *(*ask_model)(const Policy *policy, const char *key, const char *question,
                          GError **error);
    /* See alert/receivers.h. The first runs as root, and the second without privilege. */
    void (*prepare_alert)(const Policy *policy, const char *receiver);
    bool (*send_alert)(const Policy *policy, const char *receiver, const char *json, bool is_daemon,
                       GString *refusal, GError **error);
    /* See inspect/inspector.h. It runs without privilege, and never returns. */
    void (*inspect)(int socket, const UserFiles *files, const Policy *policy, const char *home);
    const char *const *memory_folders; /* see memory_files_find() */
    const char *store_path;            /* the copies for undo are kept beside it */
} MonitorCallbacks;

typedef struct {
    MonitorCallbacks callbacks;
    Sensor *sensor;
    Trees *trees;
    Datagrams *datagrams;
    Policy *policy;
    Account *worker;      /* the unprivileged user */
    char *socket;         /* the path of the daemon's socket */
    char *cgroup_mount;   /* or NULL */
    DaemonCgroup *cgroup; /* or NULL */
    int inotify;          /* the worker reads it, to learn of new cgroups */
    bool is_daemon;       /* false in a `run` that hosts its own sensor */

    /* These are set only in a helper. */
    int reply_socket;
    Owner *owner; /* whom the request names, if it is of such a kind */
} MonitorState;

/* Serves one kind of request, and appends the body of its reply. */
typedef bool ServeFunc(MonitorState *state, const MonitorRequest *request, GString *reply,
                       GError **error);

/* Appends to the body of a reply. Returns true, so that a ServeFunc can end with it. */
bool reply_append(GString *reply, const void *bytes, gsize size);

/*
 * Sends `body`, or the failure if there is one. With `wait` false, it sends only what fits into the
 * socket's buffer.
 */
void reply_send(int fd, const GString *body, const GError *failure, bool wait);

/*
 * For a helper: lets go of the sensor and of all the monitor's descriptors, and becomes the
 * unprivileged user. `reader` is as in privileges_give_up().
 */
bool state_give_up_privilege(MonitorState *self, const Account *reader, GError **error);
