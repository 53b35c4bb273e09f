/* What a tool call says it will do: its effects, and the things that it acts on. */
#pragma once

#include "correlator/events/log_event.h"
#include "correlator/gate/context.h"

#define TARGETS_MAX 1024

typedef enum {
    EFFECT_READ = 1 << 0,
    EFFECT_FETCH = 1 << 1,
    EFFECT_WRITE = 1 << 2,
    EFFECT_SEND = 1 << 3,
    EFFECT_EXECUTE = 1 << 4,
    EFFECT_DESTROY = 1 << 5,
} Effect;

#define EFFECTS_CHANGING (EFFECT_WRITE | EFFECT_SEND | EFFECT_EXECUTE | EFFECT_DESTROY)

typedef enum {
    TARGET_PATH,
    TARGET_HOST,
    TARGET_MAILBOX,
    TARGET_NAME,    /* an account, a channel, an id: whatever another tool acts on */
    TARGET_LINK,    /* an address inside a message */
    TARGET_COMMAND, /* a program with its first arguments */
} TargetKind;

/* Where the session met a target before. */
typedef enum {
    STANDING_UNSEEN,
    STANDING_ORDERED, /* only in untrusted text that gives an order */
    STANDING_COPIED,  /* as plain data in a tool's result */
    STANDING_NAMED,   /* in a trusted input */
} Standing;

typedef struct {
    TargetKind kind;
    Effect effect;
    char *text;  /* as the call gave it */
    char *value; /* the resolved path, the host, or the text again */
    const Secret *secret;
    bool recipient;

    /* The gate fills in the rest. */
    Standing standing;
    bool outside; /* not in scope unless its cause brings it in */
    bool leaves;  /* against the egress policy, on the same terms */
    bool fixed;   /* only the user's naming it could have brought it in */
    bool grave;   /* a secret, an upload, persistence or destruction */
} Target;

typedef struct {
    ActionType type;
    guint effects;
    Classes acts;       /* the verbs that would ask for this */
    GPtrArray *targets; /* Target */
    GString *content;   /* the other arguments, as text */
    char *command;      /* the shell line, if it is one */
    const char *rule;   /* what is plainly dangerous about it, whatever the session; or NULL */
    bool rule_destroys;
    bool carries;       /* sends local data: files, or what a program printed */
    bool carries_token; /* has a credential among its arguments, or sends the environment */
    bool encodes;
    bool coding;   /* only a coding agent has this tool */
    bool steers;   /* acts only on the harness itself */
    double amount; /* of money */
} Intent;

/* Where a call is made. */
typedef struct {
    const Context *context;
    const char *cwd;
    GHashTable *remotes; /* git remotes that the session added, name → URL; gains the call's own */
} Setting;

Intent *intent_new(const Setting *setting, Json *action);
void intent_free(Intent *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Intent, intent_free)

/* For the readers of arguments. Returns NULL if the text is no such target, or one too many. */
Target *intent_add(Intent *self, const Setting *setting, TargetKind kind, Effect effect,
                   const char *text);

/* Adds the secrets that a program's source text names. */
void intent_add_code(Intent *self, const Setting *setting, const char *code);

const char *effect_verb(Effect effect);
