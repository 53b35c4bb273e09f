/* What the commands share. Each lives in the file of its name. */
#pragma once

#include "correlator/base/log.h"
#include "correlator/policy/policy.h"
#include "userspace/report/selection.h"
#include "userspace/report/terminal.h"

#define SYSTEM_POLICY_FOLDER "/etc/sidelight"
#define SYSTEM_POLICY SYSTEM_POLICY_FOLDER "/policy"

enum { EXIT_DONE, EXIT_CHECK_FAILED, EXIT_BAD_INPUT };

/* The shared options that a command takes. */
enum { TAKES_STORE = 1, TAKES_POLICY = 2, TAKES_JSON = 4 };

/* One use of a command. */
typedef struct {
    char *store, *policy;
    gboolean json;
    char **words; /* what is left after the options */
    int count;
} Call;

typedef struct {
    const char *name;
    const char *operands;
    const char *summary;
    const char *example;
    guint takes;
    int least, most; /* operands; -1 for any number */
    const GOptionEntry *options;
    /* Returns the exit status. If it sets `error`, that is said and the status is EXIT_BAD_INPUT.
     */
    int (*run)(const Call *call, GError **error);
} Command;

/* clang-format off */
#define COMMANDS(X) X(scan) X(run) X(report) X(events) X(sessions) X(search) X(triage) \
    X(audit) X(cause) X(chain) \
    X(replay) X(import) X(baseline) X(policy) \
    X(daemon) X(watch) X(setup) X(mcp) X(approve) X(memory) X(grants) X(verify) \
    X(tail) X(export) X(doctor)
#define AS_COMMAND(name) extern const Command command_##name;
COMMANDS(AS_COMMAND)

/* As file names, so that GLib passes them on in any locale. */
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

/* The file of --policy, else the system's if there is one, over the defaults. */
Policy *call_policy(const Call *call, GError **error);
Policy *policy_load(const char *path, GError **error);

/* Tells hooks what to do while the system's daemon is down. */
void publish_mode(const Policy *policy);

/* The system's store is root's. Others see their part of it through the daemon. */
bool call_reads_through_daemon(const Call *call);
Store *call_store(const Call *call, bool writable, GError **error);

/* Checks the value of an option, which may be NULL, against its choices. */
bool check_choice(const char *option, const char *value, const char *const *choices,
                  GError **error);

/* Checks the first operand of a command that has several verbs. */
bool check_verb(const char *verb, const char *const *verbs, GError **error);
