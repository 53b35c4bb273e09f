/* What differs between harnesses: how a hook's payload reads, and how a decision is put to it. */
#pragma once

#include "correlator/session/line_decision.h"
#include "userspace/harness/hook_call.h"
#include "userspace/harness/settings/settings.h"
#include "userspace/harness/transcript.h"

/* What the hook prints and how it exits. */
typedef struct {
    int status;
    GString *out, *err;
} Reply;

/* What the daemon has to say about one line. An adapter puts it into its harness's format. */
typedef struct {
    Json *line;
    const char *event;            /* the hook_event_name of the payload that the line came from */
    const LineDecision *decision; /* NULL for a line that calls for none */
    const char *notice;           /* for the model, or NULL */
    const char *warning;          /* for the user, or NULL; there is none without a notice */
    Json *result; /* what the model is to get in the place of the call's result, or NULL */
} LineResponse;

/* The command that `run` is about to start. */
typedef struct {
    GPtrArray *words; /* without a NULL at the end */
    char **environment;
    const char *folder; /* for files that must last as long as the run */
} HarnessCommand;

/* Takes over `environment`. */
HarnessCommand harness_command_new(char **words, char **environment, const char *folder);
void harness_command_clear(HarnessCommand *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(HarnessCommand, harness_command_clear)

/* A NULL-terminated copy. */
char **harness_command_words(const HarnessCommand *self);

/* Ways to start a harness so that it calls no hook. Spaces separate the names in each list. */
typedef struct {
    const char *words;     /* options, and subcommands */
    const char *variables; /* of its environment */
} HookSwitches;

/* The name of the first of those switches that the command has, or NULL. */
char *harness_command_find_switch(const HarnessCommand *self, HookSwitches switches);

/* All but the first three may be NULL. */
typedef struct {
    const char *name;
    /* Appends the log lines that a payload stands for. They may lack `id`, and get `ts` later. */
    bool (*translate)(HookCall *call, GError **error);
    /* Appends the response to one of those lines to the hook's reply. */
    void (*answer)(const LineResponse *response, Reply *reply);
    /* Whether a person will surely see the harness's own question about this call. */
    bool (*can_ask)(const HookCall *call);

    /* The part of a payload that goes to the model, if a response can replace it; else NULL. */
    Json *(*replaceable_result)(Json *payload);

    const char *program;               /* the name under which it is started */
    const char *const *memory_folders; /* NULL-terminated; see memory_files_find() */
    const TranscriptFormat *transcripts;

    /* Edits the text of its managed settings. */
    char *(*settings)(const char *text, Hooking hooking, GError **error);
    const char *settings_folder; /* directly in /etc */
    const char *settings_path;
    bool takes_only_plain_json; /* in its settings: no comment, and no trailing comma */
    const char *drop_in_path;   /* a file of Sidelight's own that it would read too */
    const char *plugin_path;    /* a file that its settings load, in a folder below theirs */
    char *(*plugin)(Hooking hooking);

    /* Makes sure that the process which `run` starts is the one that does the work. */
    void (*keep_in_process)(HarnessCommand *command);
    /* Gives it the hook where `run` can't touch its managed settings. */
    bool (*hook_without_root)(HarnessCommand *command, Hooking hooking, GError **error);
    HookSwitches skips_hook;
    HookSwitches skips_unmanaged_hook; /* these spare a hook in its managed settings */
    const char *hooks_off;             /* advice: in which cases it calls no hook, and the fix */
} Harness;

/* For a harness that can replace the `tool_response` of any payload that has one. */
Json *harness_tool_response(Json *payload);

/* For a harness that can replace a result only by denying it, which `word` does, with the new one
 * as the reason. */
void harness_deny_result(const LineResponse *response, const char *word, Reply *reply);

/* Appends the response's notice, warning and result, if it has them, in Claude Code's format. */
void harness_give_notice(const LineResponse *response, Reply *reply);

void reply_put_json(Reply *reply, Json *output);

/* The decision that the harness is to carry out: ALLOW if there is none, or it is only observed. */
DecisionKind harness_decision(const LineDecision *decision);

/* Whether the harness is to ask its user: the call needs approval, and none has been withheld. */
bool harness_asks(const LineDecision *decision);

/* A decision in words for the model, with what the user can do about it. */
char *harness_explain(const LineDecision *decision);

/* A stop in words for the user, who may never learn of it from the model. */
char *harness_tell_user(const LineDecision *decision);
