/*
 * What the worker may ask of the monitor. The monitor does not trust it: a request names a tree,
 * and the monitor finds out by itself whose tree that is, and which processes are in it.
 *
 * A request is one MonitorRequest, sent over a sequenced socket together with a descriptor for the
 * reply. The reply is a ReplyHeader and then its body. In the other direction, the monitor sends
 * single bytes of type Control.
 */
#pragma once

#include <limits.h>

#include "correlator/base/redaction.h"
#include "correlator/events/kernel_event.h"
#include "userspace/probe/procfs.h"

/* After each kind: its member of the union, if it has one → the body of its reply, if any. */
typedef enum {
    /* The monitor answers these itself. */
    REQUEST_READY,          /* ready */
    REQUEST_ALIVE,          /* the answer to CONTROL_PING */
    REQUEST_STATUS,         /* → MonitorStatus */
    REQUEST_ATTACH,         /* see sensor_attach() */
    REQUEST_DETACH,         /* see sensor_detach_when_idle() */
    REQUEST_CGROUP_ID,      /* cgroup → guint64, which is 0 if there is no such cgroup */
    REQUEST_BEGIN_TREE,     /* begin_tree */
    REQUEST_GUARD_CGROUP,   /* tree */
    REQUEST_FORGET_CGROUP,  /* tree */
    REQUEST_END_TREE,       /* tree */
    REQUEST_LEARN_FILE,     /* learn_file */
    REQUEST_LEARN_PATH,     /* learn_path */
    REQUEST_HAS_TAINT,      /* has_taint → bool */
    REQUEST_UPDATE_MARKS,   /* update_marks */
    REQUEST_DROP_OPENINGS,  /* tree */
    REQUEST_EXEMPT,         /* member */
    REQUEST_TAINT,          /* member */
    REQUEST_GUARD_MEMBER,   /* member: guards the cgroup to which it has moved */
    REQUEST_ANSWER_HOLD,    /* answer_hold */
    REQUEST_SHUT_SOCKET,    /* shut_socket */
    REQUEST_OPEN_QUESTIONS, /* tree → see datagrams_list_questions() */
    REQUEST_PASS_COMMAND,   /* pass_command */
    REQUEST_USAGE,          /* member → ProcessUsage */
    REQUEST_PROCESS,        /* caller → ProcessInfo */
    REQUEST_FIND_HARNESS,   /* caller → pid_t */
    REQUEST_FREE_RESERVE,   /* frees the disk space that is held back for a run's last commit */

    /* The rest may take long, so each gets a helper process. These keep the monitor's privilege. */
    REQUEST_POLICY,        /* → its text */
    REQUEST_ADOPT,         /* tree → an archive of AdoptedProcess */
    REQUEST_FIND_CGROUPS,  /* cgroup, as a pattern → paths, each ending in a NUL */
    REQUEST_REMOVE_CGROUP, /* cgroup: one that a killed `run` left */
    REQUEST_END_COMMAND,   /* end_command */
    REQUEST_LEARN_READERS, /* workspace; see containment.h */
    REQUEST_FOLLOW_HOME,   /* follow_home */
    REQUEST_REMOVE_OLD_COPIES,

    /* These give up all privilege before they parse anything. */
    REQUEST_ACCOUNT,     /* account → AccountInfo */
    REQUEST_IS_OF_RUN,   /* caller → bool: whether a `run` with its own sensor started it */
    REQUEST_ENVIRONMENT, /* member → EnvironmentInfo */

    /* These read files with the rights of a tree's owner, as that owner's processes see them. */
    REQUEST_SNAPSHOT,        /* owner → see host_snapshot.h; empty if the owner is absent */
    REQUEST_PROJECT,         /* workspace → see host_snapshot_put_project() */
    REQUEST_PROJECT_FOLDERS, /* workspace → see project_folders.h */
    REQUEST_REAL_PATH,       /* workspace → an object with `real`, the path with no link in it */
    REQUEST_CHECKOUT,        /* workspace → see repository.h */
    REQUEST_SECRET_FILES,    /* secret_files → see secret_files.h */
    REQUEST_SECRET_FILE,     /* secret_file → likewise */
    REQUEST_SECRET_ENVIRONMENT, /* secret_environment → likewise */
    REQUEST_MEMORY_FILES,       /* workspace → an archive of a FileList */
    REQUEST_MEMORY_FILE,        /* memory_file → likewise */
    REQUEST_HARNESS_FILES,      /* harness_files → likewise */

    /* After its reply, the helper of each of these two goes on as a saver on the reply's socket. */
    REQUEST_SAVER,            /* owner */
    REQUEST_SAVER_FOR_CALLER, /* caller: with the rights and the view of that process */

    /* Likewise, as an inspector. */
    REQUEST_INSPECTOR, /* owner */

    /* These have no privilege but use the network. Only the policy decides where they send. */
    REQUEST_NOTIFY, /* notify */
    REQUEST_ALERT, /* alert, and then its JSON on the reply's socket → "", or why it is dropped */
    REQUEST_ASK_MODEL, /* the question follows on the reply's socket → the response */

    REQUEST_KIND_COUNT,
} RequestKind;

typedef enum {
    TREE_OF_PROCESS, /* a process and its descendants */
    TREE_OF_RUN,     /* the cgroup that `sidelight run` has made for its command */
    TREE_SHARED,     /* any other cgroup; each user who executes there is an owner of it */
    TREE_KIND_COUNT,
} TreeKind;

/* A process that is said to be in a tree. The monitor asks the kernel before it acts on it. */
typedef struct {
    guint32 tree;
    pid_t pid;
} TreeMember;

/*
 * The owner of a tree. `shared_user` is ignored unless the tree is TREE_SHARED. There it selects
 * one of the users whom the monitor has itself seen with a process in the tree.
 */
typedef struct {
    guint32 tree;
    guint32 shared_user;
} OwnerName;

typedef struct {
    guint32 runs_carried_on;
} ReadyRequest;

typedef struct {
    guint32 number;
} TreeRequest;

typedef struct {
    char path[PATH_MAX];
} CgroupRequest;

typedef struct {
    guint32 tree;
    guint32 kind;          /* a TreeKind */
    pid_t founder;         /* the tree's first process, or the `run` that made its cgroup */
    char cgroup[PATH_MAX]; /* empty for TREE_OF_PROCESS */
} BeginTreeRequest;

typedef struct {
    FileId file;
    guint32 secret_bit; /* see sensor_learn_file() */
} LearnFileRequest;

typedef struct {
    char pattern[PATH_MAX];
} LearnPathRequest;

typedef struct {
    FileId file;
} HasTaintRequest;

#define MARKS_PER_REQUEST 256

typedef struct {
    guint32 tree, count;
    struct mark_entry entries[MARKS_PER_REQUEST];
} UpdateMarksRequest;

/* About a process that need not be watched. The reply has nothing that is private to its user. */
typedef struct {
    pid_t pid;
} CallerRequest;

typedef struct {
    TreeMember process;
    guint32 bits; /* of enum hold_answer_bit */
    HoldTicket hold;
} AnswerHoldRequest;

typedef struct {
    TreeMember process;
    guint64 socket;    /* its inode */
    gint32 descriptor; /* most likely */
} ShutSocketRequest;

typedef struct {
    TreeMember process;
    guint64 image; /* as the kernel's question gave it */
    guint32 may_send;
    guint32 is_followed; /* see HOLD_FOLLOWS */
} PassCommandRequest;

typedef struct {
    TreeMember process;
    guint32 is_harmless;   /* it is stopped, or its send is held, so it can be told first */
    char reason[PATH_MAX]; /* for its standard error */
} EndCommandRequest;

typedef struct {
    OwnerName owner;
    char path[PATH_MAX];
} WorkspaceRequest;

/* From now on the owner's home is the HOME of that process of the tree. This works only once. */
typedef struct {
    OwnerName owner;
    pid_t harness;
} FollowHomeRequest;

typedef struct {
    guint32 uid;
} AccountRequest;

typedef struct {
    OwnerName owner;
    pid_t harness; /* a process of the tree whose HOME and environment are meant, or 0 */
    guint8 redaction_key[REDACTION_KEY_BYTES];
    char workspace[PATH_MAX];
} SecretFilesRequest;

typedef struct {
    OwnerName owner;
    guint8 redaction_key[REDACTION_KEY_BYTES];
    char path[PATH_MAX];
    char known_name[PATH_MAX]; /* the path by which the policy knows the secret */
} SecretFileRequest;

typedef struct {
    OwnerName owner;
    pid_t harness;
    guint8 redaction_key[REDACTION_KEY_BYTES];
} SecretEnvironmentRequest;

typedef struct {
    OwnerName owner;
    char path[PATH_MAX];
} MemoryFileRequest;

/* See FileQuery. An empty pattern stands for none. */
typedef struct {
    OwnerName owner;
    guint64 tail;
    char path[PATH_MAX], pattern[PATH_MAX];
} HarnessFilesRequest;

/* Runs the policy's `[approval] notify` command. */
typedef struct {
    char request_id[64], session[PATH_MAX], text[PATH_MAX];
} NotifyRequest;

typedef struct {
    char receiver[PATH_MAX]; /* the name of an [alert] section, or "" for the host's log */
} AlertRequest;

typedef struct {
    guint32 kind; /* a RequestKind */
    union {
        ReadyRequest ready;
        TreeRequest tree;
        TreeMember member;
        OwnerName owner;
        CgroupRequest cgroup;
        BeginTreeRequest begin_tree;
        LearnFileRequest learn_file;
        LearnPathRequest learn_path;
        HasTaintRequest has_taint;
        UpdateMarksRequest update_marks;
        CallerRequest caller;
        AnswerHoldRequest answer_hold;
        ShutSocketRequest shut_socket;
        PassCommandRequest pass_command;
        EndCommandRequest end_command;
        WorkspaceRequest workspace;
        FollowHomeRequest follow_home;
        AccountRequest account;
        SecretFilesRequest secret_files;
        SecretFileRequest secret_file;
        SecretEnvironmentRequest secret_environment;
        MemoryFileRequest memory_file;
        HarnessFilesRequest harness_files;
        NotifyRequest notify;
        AlertRequest alert;
    };
} MonitorRequest;

/* Fills in a text of a request. One that is too long gets no NUL, so the monitor refuses it. */
#define REQUEST_SET_TEXT(member, text) request_copy_text((member), sizeof(member), (text))
void request_copy_text(char *member, gsize size, const char *text);

/* The owner whose files the request is about, or NULL for a kind that is about nobody's. */
const OwnerName *monitor_request_owner(const MonitorRequest *request);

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
    char name[256], home[PATH_MAX];
    guint32 operator_group, approver_group; /* or -1 */
} AccountInfo;

typedef struct {
    char home[PATH_MAX]; /* empty unless HOME is an absolute path */
    bool has_credential;
} EnvironmentInfo;

/* A process that was running before it was watched. */
typedef struct {
    Running running;
    char *exe, *cgroup;
    char *arguments; /* its command line as /proc has it, in base64 */
    Micros changed;  /* these three are of its executable */
    guint32 owner, mode;
} AdoptedProcess;

GPtrArray *adopted_processes_new(void);

/*
 * Saves or loads the reply to REQUEST_ADOPT. `complete` says that no process was left to find.
 * `unguarded` is NULL, or the reason why some process could not be guarded.
 */
void adopted_processes_archive(GPtrArray *processes, bool *complete, char **unguarded,
                               Archive *archive);

/*
 * Checks the form of a request of `size` bytes: its kind, the range of its numbers, and its texts.
 */
bool monitor_request_check(const MonitorRequest *request, gsize size, const char *cgroup_mount,
                           GError **error);
