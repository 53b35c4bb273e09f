/*
 * What the worker may ask of the monitor. The monitor does not trust it.
 *
 * A request is one struct of a fixed size, sent over a sequenced socket together with a descriptor
 * for the reply. The reply is a ReplyHeader and then its body. The other way, the monitor sends
 * single bytes of type Control.
 */
#pragma once

#include <limits.h>

#include "correlator/base/redaction.h"
#include "correlator/events/kernel_event.h"
#include "userspace/probe/procfs.h"

/* After each: the members that it uses → the body of its reply. */
typedef enum {
    /* The monitor answers these itself. */
    REQUEST_READY,         /* number: the runs that it carries on */
    REQUEST_ALIVE,         /* the answer to CONTROL_PING */
    REQUEST_STATUS,        /* → MonitorStatus */
    REQUEST_ATTACH,        /* see sensor_attach() */
    REQUEST_DETACH,        /* see sensor_detach_when_idle() */
    REQUEST_CGROUP_ID,     /* path → guint64 */
    REQUEST_WATCH_CGROUP,  /* number, tree */
    REQUEST_FORGET_CGROUP, /* number */
    REQUEST_LEARN_FILE,    /* file, number: see sensor_learn_file() */
    REQUEST_LEARN_PATH,    /* path: a pattern */
    REQUEST_HAS_TAINT,     /* file → bool */
    REQUEST_GUARD_CGROUP,  /* path */
    REQUEST_MARK,          /* pid, number: RULING_EXEMPTS or RULING_TAINTS */
    REQUEST_PROCESS,       /* pid → ProcessInfo */
    REQUEST_USAGE,         /* pid → ProcessUsage */
    REQUEST_FIND_HARNESS,  /* pid of a caller → pid_t */
    REQUEST_FREE_RESERVE,  /* of disk space, for a run's last commit */

    /* These may take long, so each has a helper process. First those that keep the privilege. */
    REQUEST_POLICY,        /* → its text */
    REQUEST_ADOPT,         /* tree, and pid or path of a cgroup → an archive of AdoptedProcess */
    REQUEST_FIND_CGROUPS,  /* path: a pattern → paths, each ending in a NUL */
    REQUEST_REMOVE_CGROUP, /* path: one that a killed run left */
    REQUEST_RULE,          /* pid, hold, number: the answer's bits, file: the socket's inode */
    REQUEST_SHUT,          /* pid, file: likewise */
    REQUEST_LEARN_READERS, /* tree, pid, home, path: the workspace; see containment.h */

    /* With the file rights of `uid` alone, in the root of `pid`. All but the first reply in JSON.
     */
    REQUEST_ACCOUNT,       /* uid → AccountInfo */
    REQUEST_ENVIRONMENT,   /* → home, socket, environment_has_credential */
    REQUEST_SNAPSHOT,      /* home, if not the process's own → see host_snapshot.h, and is_host */
    REQUEST_SECRET_FILES,  /* home, path: the workspace, number: a pid → see secret_files.h */
    REQUEST_SECRET_FILE,   /* home, path, text: its known name; or number: a pid → likewise */
    REQUEST_MEMORY_FILES,  /* home, path: the workspace → see memory_files.h */
    REQUEST_MEMORY_FILE,   /* home, path → likewise */
    REQUEST_HARNESS_FILES, /* home; path, text and number: a FileQuery → see harness_files.h */

    /* With no rights, but with the network. Where these go is the policy's choice alone. */
    REQUEST_NOTIFY, /* home: a request's id, path: its session, text */
    REQUEST_ALERT,  /* path: an [alert]'s name, or "" for the log; it follows as a question does →
                       "", or why it is dropped */
    REQUEST_ASK_MODEL, /* the question follows on the reply's socket → the response */

    REQUEST_KIND_COUNT,
} RequestKind;

typedef struct {
    guint32 kind;
    guint32 pid, uid, tree;
    guint64 number;
    FileId file;
    HoldTicket hold;
    guint8 redaction_key[REDACTION_KEY_BYTES];
    char path[PATH_MAX], home[PATH_MAX], text[PATH_MAX];
} MonitorRequest;

#define QUESTION_BYTES_MAX 65536
#define REPLY_BYTES_MAX (256 << 20)

typedef struct {
    guint32 failed; /* and the body says why */
    guint32 length;
} ReplyHeader;

typedef enum {
    CONTROL_PING = 1,
    CONTROL_RELOAD, /* the policy has changed */
    CONTROL_STOP,   /* leave open runs to a successor, if one can come */
    CONTROL_UNLOAD, /* end them */
} Control;

/* How the worker exits. */
enum { WORKER_DONE = 0, WORKER_FAILED = 2, WORKER_SUSPENDED = 3, WORKER_LOST_STORE = 4 };

typedef struct {
    guint64 skipped; /* see sensor_skipped() */
    bool attached;
    bool store_in_place;
} MonitorStatus;

typedef struct {
    bool lives;
    Running running;
    int tree; /* or -1 */
} ProcessInfo;

typedef struct {
    char name[256];
    guint32 operator_group, approver_group; /* or -1 */
} AccountInfo;

/* A process that was running before it was watched. */
typedef struct {
    Running running;
    char *exe, *cgroup;
    char *arguments; /* its command line as /proc has it, in base64 */
    Micros changed;  /* these three are of its executable */
    guint32 owner, mode;
} AdoptedProcess;

GPtrArray *adopted_processes_new(void);

/* `complete` says that no more were left to find, and `unguarded` is NULL or why some are that. */
void adopted_processes_archive(GPtrArray *processes, bool *complete, char **unguarded,
                               Archive *archive);

/* Checks all that can be checked of `size` bytes before they are acted on. */
bool monitor_request_check(const MonitorRequest *request, gsize size, const char *cgroup_mount,
                           GError **error);
