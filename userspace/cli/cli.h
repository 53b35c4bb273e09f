/* What the commands share. Each command is in the file of its name. */
#pragma once

#include "correlator/base/log.h"
#include "userspace/cli/policy_files.h"
#include "userspace/report/selection.h"
#include "userspace/report/terminal.h"

enum { EXIT_DONE, EXIT_CHECK_FAILED, EXIT_BAD_INPUT };

/* The shared options that a command takes, and whether it is exempt from dropping privilege. */
enum { TAKES_STORE = 1, TAKES_POLICY = 2, TAKES_JSON = 4, KEEPS_ROOT = 8 };

/* The connections to the store that are opened for a command. */
typedef enum {
    STORE_UNUSED,
    STORE_READ,      /* the file, or the daemon if call_reads_through_daemon() */
    STORE_READ_FILE, /* never the daemon */
    STORE_WRITE,
    STORE_WRITE_AND_READ, /* two connections, so that one can read while the other commits */
} StoreUse;

typedef struct Opened Opened;

/* One use of a command. */
typedef struct {
    char *store, *policy;
    gboolean json;
    char **words; /* what is left after the options */
    int count;
    uid_t uid;          /* of the caller; getuid() no longer says that after the drop */
    StoreUse store_use; /* STORE_READ for a command that takes --store, unless it changes this */
    Opened *opened;     /* private to call.c; NULL for a command that keeps root */
} Call;

typedef struct {
    const char *name;
    const char *operands;
    const char *summary;
    const char *example;
    guint takes;
    int least, most; /* operands; -1 for any number */
    const GOptionEntry *options;
    /* Returns the exit status. If it sets `error`, that is printed and the status is 2. */
    int (*run)(const Call *call, GError **error);
    /*
     * Optional, and called before privilege is dropped: sets `store_use`, and names the other files
     * that `run` needs (see held_files.h and file_broker.h). It must parse nothing an agent wrote.
     */
    bool (*prepare)(Call *call, GError **error);
} Command;

/* clang-format off */
#define COMMANDS(X) X(scan) X(run) X(report) X(undo) X(events) X(sessions) X(search) X(triage) \
    X(inventory) \
    X(audit) X(cause) X(chain) \
    X(replay) X(import) X(baseline) X(policy) \
    X(daemon) X(watch) X(setup) X(mcp) X(approve) X(memory) X(grants) X(verify) \
    X(tail) X(export) X(doctor)
#define AS_COMMAND(name) extern const Command command_##name;
COMMANDS(AS_COMMAND)

/* Text options are declared as file names, because GLib passes those on unchanged in any locale. */
#define TEXT_OPTION(name, place, value, help) {name, 0, 0, G_OPTION_ARG_FILENAME, place, help, value}
#define LIST_OPTION(name, place, value, help) {name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, place, help, value}
#define FLAG_OPTION(name, place, help) {name, 0, 0, G_OPTION_ARG_NONE, place, help, NULL}
#define NUMBER_OPTION(name, place, value, help) {name, 0, 0, G_OPTION_ARG_INT, place, help, value}
#define NATS_OPTIONS(access) \
    TEXT_OPTION("nats-ca", &(access).ca, "FILE", "Use TLS, and trust these certificates"), \
    TEXT_OPTION("nats-cert", &(access).certificate, "FILE", "Show this certificate"), \
    TEXT_OPTION("nats-key", &(access).key, "FILE", "The key of that certificate"), \
    TEXT_OPTION("nats-creds", &(access).credentials, "FILE", "Log in with this credentials file")
/* clang-format on */

/*
 * Runs a command and returns its exit status. Unless the command is marked KEEPS_ROOT, its store
 * and its policy are opened first, and root then drops privilege for good.
 */
int call_run(Call *call, const Command *command, GError **error);

/* The file of --policy, else the system's if there is one, over the defaults. */
Policy *call_policy(const Call *call, GError **error);

/* Only root can open the system's store. Other users read their part of it through the daemon. */
bool call_reads_through_daemon(const Call *call);

/* Hands over one of the connections that `store_use` asked for. */
Store *call_store(const Call *call, bool writable, GError **error);

/* Checks the value of an option, which may be NULL, against its choices. */
bool check_choice(const char *option, const char *value, const char *const *choices,
                  GError **error);

/* Checks the first operand of a command that has several verbs. */
bool check_verb(const char *verb, const char *const *verbs, GError **error);
