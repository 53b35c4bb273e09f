/* The worker's side of protocol.h. Any thread may ask, and each call waits for its reply. */
#pragma once

#include "userspace/monitor/protocol.h"

typedef struct {
    int channel;
} MonitorLink;

/* A request with a `path` and a `home`, either of which may be NULL. */
MonitorRequest monitor_request_for(RequestKind kind, const char *path, const char *home);

/* For a request whose reply has no body. */
bool monitor_tell(MonitorLink link, const MonitorRequest *request, GError **error);

/* For one whose body is `size` bytes. */
bool monitor_ask(MonitorLink link, const MonitorRequest *request, void *body, gsize size,
                 GError **error);

/* For one whose body has any size. A NUL follows it. `question` may be NULL. */
GString *monitor_ask_bytes(MonitorLink link, const MonitorRequest *request, const char *question,
                           GError **error);

Json *monitor_ask_json(MonitorLink link, const MonitorRequest *request, GError **error);

bool monitor_process(MonitorLink link, pid_t pid, ProcessInfo *process, GError **error);

/* The next thing that the monitor has said; 0 if it is gone, and -1 if there is nothing. */
int monitor_next_control(MonitorLink link);
