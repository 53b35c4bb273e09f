/*
 * Protected files, as the kernel programs, the sensor and the correlator share them.
 *
 * The correlator says which places are protected, and from whom, as *marks*. They form a tree of
 * names in one hash table: a node's key is a hash of its parent's key and its own name. The kernel
 * follows a path down that tree, and the nearest mark decides. It never waits for the worker.
 */
#pragma once

#include <linux/types.h>

/* clang-format off */
/* Whose a place is, as X(NAME, name). */
#define PROTECTIONS(X) \
    X(INHERITED, inherited) /* the mark above decides */ \
    X(FREE, free)           /* the workspace, a cache, or what the session made */ \
    X(TOOL, tool)           /* free too, but marks that hold at any depth apply in it */ \
    X(USER, user) X(SECRET, secret) X(LISTED, listed) \
    X(START_UP, start_up)   /* a new file counts too */ \
    X(HISTORY, history)     /* of the workspace's repository; it is free to all but rm */

/* What a process does to a file. */
#define FILE_CHANGES(X) \
    X(WRITE, write) X(TRUNCATE, truncate) X(REMOVE, remove) \
    X(REMOVE_TREE, remove_tree) /* rm has begun on a folder */ \
    X(MOVE, move) X(REPLACE, replace) \
    X(MAY_REPLACE, may_replace) /* a rename, where it is not known whether the new name was taken */ \
    X(LINK, link)               /* gives it a second name, by which it could be written */ \
    X(CREATE, create) X(MAKE_FOLDER, make_folder) \
    X(UPDATE, update)           /* opens it to read and write, as SQLite does even for a query */ \
    X(APPEND, append)           /* it is reported as a write */

#define AS_PROTECTION(NAME, name) PROTECTION_##NAME,
#define AS_FILE_CHANGE(NAME, name) CHANGE_##NAME,
enum protection { PROTECTIONS(AS_PROTECTION) PROTECTION_COUNT };
enum file_change { FILE_CHANGES(AS_FILE_CHANGE) CHANGE_COUNT };
/* clang-format on */

/* These are about the marked name itself, and not about what lies below it. */
enum mark_flag {
    MARK_KEPT_WHOLE = 1 << 0,     /* a folder that may not be moved or removed whole */
    MARK_HOLDS_START_UP = 1 << 1, /* a folder or a link that is put here could bring such a file */
    MARK_HOME = 1 << 2,
    MARK_LEADS_HOME = 1 << 3,    /* another name for the home folder */
    MARK_OF_REPOSITORY = 1 << 4, /* it does not hold in a repository that the session made */
    MARK_AMONG_USERS = 1 << 5,   /* of a mark for any depth: it does not hold in a tool's folder */
    MARK_WITHDRAWN = 1 << 6,     /* in an update: take the entry out */
    MARK_KEEPS_FOLDERS = 1 << 7, /* each folder directly in it is kept whole */
};

/* A program has rights by its name, and a mark lists the rights that may pass it. */
enum file_right {
    RIGHT_GIT = 1 << 0,
    RIGHT_GIT_HOOKS = 1 << 1,
    RIGHT_FORMAT = 1 << 2,
    RIGHT_START_UP = 1 << 3, /* its job is such files, and it is judged as a command */
    RIGHT_SYSTEM = 1 << 4,   /* the system's package manager */
    RIGHT_SETUP = 1 << 5,    /* only a call has this: it runs an installer that the user wants */
    RIGHT_OF_USER = 1 << 6,  /* the user typed it into the harness */
    RIGHT_BUILD = 1 << 7,    /* a build tool, or what one has started inside a linked project */
    RIGHT_DATABASE = 1 << 8,
    RIGHT_APPEND = 1 << 9,    /* every process has this while it appends */
    RIGHT_PREPARE = 1 << 10,  /* only a call has this: it installs the project's packages */
    RIGHT_CHECKOUT = 1 << 11, /* a git command that keeps uncommitted work; it passes USER */

    /* These pass no mark. They say what kind of program it is, or what started it. */
    PROGRAM_REMOVES = 1 << 16,
    PROGRAM_INTERPRETS = 1 << 17,
    PROGRAM_IS_SHELL = 1 << 18,
    PROGRAM_REPLACES = 1 << 19,
    PROGRAM_MANAGES_PACKAGES = 1 << 20,
    UNDER_BUILD = 1 << 21,
    UNDER_OWN_SCRIPT = 1 << 22,        /* a package manager ran it for the project */
    UNDER_DEPENDENCY_SCRIPT = 1 << 23, /* or for another package */
    PROGRAM_IS_GIT = 1 << 24,
    PROGRAM_REOPENS = 1 << 25, /* it goes on with a copy after it has closed that */

    /* No process has this. A project's mark does, and a free mark with it holds only below that. */
    PLACE_IN_PROJECT = 1 << 26,
};

#define UNDER_PACKAGE_SCRIPT (UNDER_OWN_SCRIPT | UNDER_DEPENDENCY_SCRIPT)
#define RIGHTS_INHERITED                                                                           \
    (RIGHT_GIT_HOOKS | RIGHT_SYSTEM | RIGHT_OF_USER | UNDER_BUILD | UNDER_PACKAGE_SCRIPT)
#define RIGHT_OF_READER(secret_index) (1ULL << (32 + (secret_index) % 32))
#define RIGHTS_OF_READERS (~0ULL << 32)

/* The table has several trees. Each starts from a root of its own. */
enum mark_root {
    ROOT_PATHS = 1,
    ROOT_ANY_DEPTH, /* names that count anywhere in a home folder, outside the workspace */
    ROOT_PROGRAMS,
    ROOT_OPENED,       /* by path: it is open, with all below it, to the calls of some time */
    ROOT_OPENED_NEAR,  /* by a folder's path: those calls may keep temporary files in it */
    ROOT_RIGHTS,       /* by right: those calls have it */
    ROOT_HELPERS,      /* by branch: it serves whichever call is open, as an MCP server does */
    ROOT_IN_HISTORY,   /* names that count anywhere in a repository's history */
    ROOT_DESTINATIONS, /* as ROOT_OPENED, but nothing may be taken away */
    ROOT_GIT_COMMANDS,
};

#define MARK_PREFIX_BYTES_MAX 31

struct mark {
    union {
        __u64 rights;
        __u64 from; /* of an opening: CLOCK_BOOTTIME, µs */
    };
    __u64 until;
    __u32 prefix_lengths; /* bit N: a child's name is N bytes and a star */
    __u16 tree;
    __u8 protection;
    __u8 flags;
};

struct mark_entry {
    __u64 key;
    struct mark mark;
};

static inline __u64 mark_hash(__u64 hash, __u64 value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ (hash >> 29);
}

enum protect_mode { PROTECT_OFF, PROTECT_OBSERVE, PROTECT_ENFORCE };

/* A folder by its inode, which is the same through any link or bind mount. */
struct folder_id {
    __u64 inode;
    __u32 device;
};

/* The part of `struct tree_state` that is about files. */
struct tree_protection {
    __u64 seed; /* of every hash, so that nobody can craft a name that stands for another */
    __u64 home_key;
    struct folder_id home;
    struct folder_id workspace; /* only if its path is not in the home folder */
    __u32 owner;                /* whose home that is */
    __u8 mode;
    __u8 has_openings;
    __u8 awaits_user; /* no turn is under way */
};

/* The part of `struct task_state` that is. */
struct task_protection {
    __u64 rights;
    /*
     * When the harness forked this process or its ancestor, in µs; or 0. A path is opened to a call
     * by opening it to the branches that begin while that call is starting.
     */
    __u64 branch;
    __u32 last_reported; /* a hash of the change, so that a retry is not reported or counted */
    __u16 refusals;      /* in this epoch */
    __u8 epoch;
    __u8 is_supervised; /* see userspace/monitor/supervisor.h */

    /* It has emptied or removed a file, and is ended once it has written that file anew. */
    __u8 is_rewriting;
    __s32 rewritten_descriptor;
    union {
        __u64 rewritten_file; /* 0 until it is open */
        struct {
            __u32 source_inode, copy_inode; /* in its place, with PROGRAM_REOPENS */
        };
    };
};

enum file_verdict {
    VERDICT_REFUSE = 1 << 0,
    VERDICT_END = 1 << 1,       /* the process is to be killed */
    VERDICT_PROTECTED = 1 << 2, /* the place is, though this change may pass */
    VERDICT_STRANGER = 1 << 3,  /* the sensor does not know the process */
    VERDICT_END_LATER = 1 << 4, /* see `is_rewriting` */
};

/* A file as the supervisor has found it: by its own descriptor, or by its folder's and a name. */
struct found_file {
    __s64 descriptor; /* -1 for none */
    __u64 new_name;   /* the address of the name, if no such file exists; else 0 */
};

/* What the supervisor passes to the program `tracepoint_judge`. */
struct file_question {
    __u64 process; /* its descriptor of /proc/PID */
    __u64 change;  /* CHANGE_COUNT if it could not find the file */
    struct found_file file, destination;
};
