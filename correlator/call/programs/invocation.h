/* One simple command of a shell line while its acts are being found. */
#pragma once

#include "correlator/call/command_line.h"
#include "correlator/call/parsed_call.h"

/* What a command's output, or a variable, is made of. */
typedef struct {
    GPtrArray *files;       /* Target: those that were read into it */
    GPtrArray *credentials; /* Target */
    const Target *download; /* where some of it came from, or NULL */
    bool decoded;
    char *text; /* all of it, if that is known before the line runs; for a listing, a pattern */
} Data;

/* Data is empty when zeroed. Its arrays are NULL until they have something. */
void data_clear(Data *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Data, data_clear)

/* Takes a file or a credential, or NULL. */
void data_add_source(Data *self, const Target *source);

/* Appends its files and credentials to an array of Target. */
void data_list_sources(const Data *self, GPtrArray *targets);

/* Adds the sources of `other`, but not its text. */
void data_merge(Data *self, const Data *other);

/* Whether anything of this machine's is in it. */
bool data_is_private(const Data *self);

/* About how many bytes a copy of it takes. */
gsize data_size(const Data *self);

typedef enum { PLACE_HERE, PLACE_CONTAINER, PLACE_REMOTE_HOST } Place;

typedef struct Invocation Invocation;

/* What only the evaluator of the whole line can do for a command. */
typedef struct {
    void (*run_script)(Invocation *outer, const char *script, Place place);
    void (*run_words)(Invocation *outer, guint first_word, Place place);
} Shell;

struct Invocation {
    ParsedCall *call;
    const CallContext *context; /* its cwd follows cd */
    const Shell *shell;
    void *evaluator;
    Place place;
    SimpleCommand *command;

    const char *const *words;
    const Data *word_data; /* what each word is made of */
    guint count;
    const CommandLine *line;

    const Data *input; /* from a pipe, a file or a here-document */
    bool has_input;
    Data *output; /* starts with all that it is given */
};

/* Whether the table of programs gives the command's program that trait. */
bool invocation_is(const Invocation *self, ProgramTrait trait);

/* An act with no target yet. Away from this machine few count, and the rest are only runs. */
Operation *invocation_add_operation(Invocation *self, OperationKind kind);

/* Adds a target to an act, and returns it or NULL. */
Target *invocation_add_target(Invocation *self, Operation *operation, TargetKind kind,
                              Effect effect, const char *text);

/* An act on one file, or NULL. What is read goes into the output. */
Operation *invocation_add_file(Invocation *self, OperationKind kind, const char *path);

/* A write that leaves nothing of what the file held. */
Operation *invocation_replace_file(Invocation *self, const char *path);

/* An act that sends all that the command has been given or has read so far. */
Operation *invocation_add_send(Invocation *self, OperationKind kind);

/* A download from an address, which goes into the output. */
Operation *invocation_add_fetch(Invocation *self, const char *address);

/* Reads the files of the options that the table lists under `files`. */
void invocation_read_option_files(Invocation *self);

/* Writes those that it lists under `outputs`. */
void invocation_write_option_files(Invocation *self);

/* Takes the operands from `first` on for files that are read, as most programs' are. */
void invocation_read_operands(Invocation *self, guint first);

/* Whether a word of scp, rsync or git names another host, as in host:path. */
bool is_remote_path(const char *word);
