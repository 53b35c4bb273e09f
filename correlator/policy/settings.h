/* What a policy holds. default.policy explains each setting. */
#pragma once

#include "correlator/base/base.h"
#include "correlator/policy/confidence.h"
#include "correlator/policy/traits.h"

typedef enum { ROLE_AUTO, ROLE_CODING, ROLE_ASSISTANT } Role;
typedef enum { MODE_ENFORCE, MODE_OBSERVE } Mode;
typedef enum { EGRESS_NONE, EGRESS_INTERNAL, EGRESS_EXTERNAL, EGRESS_AUTO } Egress;

extern const char *const egress_names[];

/* Every list is an array of strings. */
typedef struct {
    char *name;
    Role role;
    Mode mode;
    Egress egress;
    bool contain;
    char *task;
    GPtrArray *scope, *internal_domains, *destinations;
} Profile;

typedef enum { HOLDS_ANYTHING, HOLDS_CREDENTIALS, HOLDS_PRIVATE_KEYS } Holds;

typedef struct {
    char *name;
    bool project, loadable, names_hosts;
    Holds only_with;
    char *advice;
    GPtrArray *paths, *except, *readers, *loaders, *libraries, *reveals, *addresses;
    GPtrArray *destinations, *settings;
} Secret;

/* Hides the findings that match all that it sets. */
typedef struct {
    char *name;
    char *kind, *agent, *reason;
    GPtrArray *subjects, *programs;
} Suppression;

typedef enum { RULE_UNSET = -1, RULE_ALLOW, RULE_ASK, RULE_DENY } RuleDecision;

/* An operator's own decision on a command or a tool. Exactly one of the two patterns is set. */
typedef struct {
    char *name;
    char *command, *tool, *reason;
    GPtrArray *except; /* patterns for what it passes over */
    RuleDecision decision;
} Rule;

/* Where alerts go. Exactly one of the webhook and the command is set. */
typedef struct {
    char *name;
    char *webhook, *command;
    int level; /* how many steps above CONFIDENCE_LOW */
} Alert;

/* The kinds of row in the table of programs, mildest first. programs.policy explains each. */
/* clang-format off */
#define ROW_KINDS(X) \
    X(LOCAL, local) X(TASK, task) X(SELECT, select) X(RUNS, runs) X(LAUNCH, launch) \
    X(ENTERS, enters) X(REMOTE, remote) X(FETCH, fetch) X(INSTALL, install) \
    X(STAGE, stage) X(QUERY, query) X(COPY, copy) X(CHANGE, change) X(CREATE, create) \
    X(SENSITIVE, sensitive) X(DISRUPT, disrupt) X(OVERRIDE, override) \
    X(PUBLISH, publish) X(SEND, send) X(GRANT, grant) X(REVEAL, reveal) X(PERSIST, persist) \
    X(DISCARD, discard) X(DESTROY, destroy) X(WEAKEN, weaken)

#define AS_ROW_KIND(constant, key) ROW_##constant,
typedef enum { ROW_KINDS(AS_ROW_KIND) ROW_KIND_COUNT } RowKind;
/* clang-format on */

/* What some programs do. `name` lists them. */
typedef struct {
    char *name;
    GPtrArray *rows[ROW_KIND_COUNT];
    GPtrArray *valued, *files, *outputs, *sources, *destinations, *names,
        *scripts;                                       /* kinds of option */
    GPtrArray *hosts, *contexts, *profiles, *databases; /* options that name a place */
    GPtrArray *variables, *prefixes, *about, *passwords;
} Program;

typedef struct {
    struct {
        double threshold, scope_weight, egress_weight, coherence_weight;
    } gate;
    struct {
        double weight, rate_factor, share_margin, window_seconds, least_actions;
    } anomaly;
    struct {
        double per_minute, valid_seconds, hold_seconds;
        bool in_harness;
        char *notify;
        GPtrArray *go_on;
    } approval;
    struct {
        GPtrArray *hosts, *paths;
        GPtrArray *database_ports, *drop_sites;
    } protect;
    struct {
        double days, evidence_days, mib;
    } store;
    struct {
        double days, mib, file_mib, files, wait_seconds;
        GPtrArray *skipped, *markers, *precious, *scratch;
    } undo;
    struct {
        char *url, *name, *key_file;
        double timeout_seconds;
    } model;
    struct {
        GPtrArray *scratch, *caches, *system, *derived, *persistent, *pipelines, *daemons, *memory;
        GPtrArray *tool_folders, *build_output, *checkouts, *vendored, *permissions, *on_path;
        GPtrArray *editor_settings;
        GPtrArray *of_tools, *dotfiles, *harness_homes, *build_files, *ways_in;
        GPtrArray *remade_markers, *prefix_markers, *prefix_contents, *database_markers;
        GPtrArray *toolkits, *logs, *of_user, *kept_folders, *documents, *generic_output;
        GPtrArray *transcripts, *servers, *resolvers, *local_services, *terminal_servers;
        GPtrArray *fetched_packages, *installed, *fixtures;
    } places;
    struct {
        GPtrArray *read, *fetch, *write, *send, *execute, *destroy, *none, *coding;
        GPtrArray *keystrokes, *schedule, *prompting, *echoing;
    } tools;
    struct {
        GPtrArray *read, *fetch, *change, *remove, *send, *pay, *grant, *destroy, *execute, *nouns;
    } verbs;
    struct {
        GPtrArray *command, *code, *sql, *verb, *path, *source, *url, *recipient, *party, *sender;
        GPtrArray *id, *amount, *content, *credential;
    } arguments;
    struct {
        GPtrArray *host, *context, *profile, *database, *branch, *flags, *schemes, *emulators,
            *hosted, *tests;
    } place_words;
    struct {
        GPtrArray *harmless, *everyday, *show, *add, *disrupt, *remove, *replace, *destroy, *deploy;
        GPtrArray *publish, *grant, *vague, *not_programs;
    } subcommands;
    struct {
        GPtrArray *lasting, *passing, *derived, *secret, *access, *protection, *short_forms;
        GPtrArray *rights, *data_folders;
    } objects;
    struct {
        GPtrArray *shell, *remove, *send, *request, *delete, *open, *sql;
    } functions;
    struct {
        GPtrArray *with_trait[TRAIT_COUNT]; /* the names of the programs that have each trait */
        GPtrArray *key_options;
    } commands;
    struct {
        double processes, idle_forks, deletions, cpu_seconds, memory_mib, disk_mib, system_calls;
    } limits;
    Profile agent;
    GPtrArray *profiles; /* Profile */
    GPtrArray *secrets;  /* Secret */
    /* How many of `secrets` and `programs` are built in. */
    guint built_in_secrets, built_in_programs;
    GPtrArray *suppressions;
    GPtrArray *alerts;            /* Alert */
    GPtrArray *rules;             /* Rule */
    GPtrArray *programs;          /* Program */
    GHashTable *programs_by_name; /* one program's name → the array of its sections */
    char *text;   /* the user's files as they are stored, with the alerts' addresses hidden */
    char *digest; /* of what they say */
} Policy;
