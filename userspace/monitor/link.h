/* The worker's side of protocol.h. Any thread may ask, and each call waits for its reply. */
#pragma once

#include "userspace/monitor/protocol.h"

typedef struct {
    int channel;
} MonitorLink;

/* For a request whose reply has no body. */
bool monitor_tell(MonitorLink link, const MonitorRequest *request, GError **error);

/* For one whose body is `size` bytes. */
bool monitor_ask(MonitorLink link, const MonitorRequest *request, void *body, gsize size,
                 GError **error);

/* For one whose body has any size. A NUL follows it. `question` may be NULL. */
GString *monitor_ask_bytes(MonitorLink link, const MonitorRequest *request, const char *question,
                           GError **error);

/* For one whose helper goes on after its reply. Returns the socket to that, or -1. */
int monitor_open(MonitorLink link, const MonitorRequest *request, GError **error);

/* Receives a reply that has no body. */
bool monitor_await_success(int socket, GError **error);

/* An archive for loading a reply's body. With NULL it is empty, and so turns out damaged. */
Archive monitor_reply_archive(const GString *reply);

bool monitor_process(MonitorLink link, pid_t pid, ProcessInfo *process, GError **error);

/* Sets `id` to 0 if there is no such cgroup. */
bool monitor_cgroup_id(MonitorLink link, const char *path, guint64 *id, GError **error);

/* The monitor's next Control; 0 if the monitor is gone, and -1 if it has sent nothing. */
int monitor_next_control(MonitorLink link);
