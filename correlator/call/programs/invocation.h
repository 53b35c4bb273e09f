/* One simple command of a shell line while its operations are being found. */
#pragma once

#include "correlator/call/command_line.h"
#include "correlator/call/parsed_call.h"

/*
 * What went into a command's output or a variable. It is how a secret is followed along a shell
 * line.
 */
typedef struct {
    GPtrArray *files;              /* Target: those that were read into it */
    GPtrArray *credentials;        /* Target */
    const Target *download;        /* the address that some of it came from, or NULL */
    const SimpleCommand *producer; /* the first command that had a part in it, or NULL */
    bool decoded;
    char *text; /* all of it, if that is known before the line runs; for a listing, a pattern */
} Data;

/* A zeroed Data is empty. Its arrays stay NULL until something is added. */
void data_clear(Data *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Data, data_clear)

/* Adds a file or a credential as a source. NULL is ignored. */
void data_add_source(Data *self, const Target *source);

/* Appends its files and credentials to an array of Target. */
void data_list_sources(const Data *self, GPtrArray *targets);

/* Adds the sources of `other`, but not its text. */
void data_merge(Data *self, const Data *other);

/* Whether any local file or credential went into it. */
bool data_is_private(const Data *self);

/* About how many bytes a copy of it takes. */
gsize data_size(const Data *self);

typedef enum { LOCATION_HERE, LOCATION_CONTAINER, LOCATION_REMOTE_HOST } Location;

typedef struct Invocation Invocation;

/* Callbacks into the evaluator of the whole line, for programs that run other commands. */
typedef struct {
    void (*run_script)(Invocation *outer, const char *script, Location location);
    void (*run_words)(Invocation *outer, guint first_word, Location location);
} Shell;

struct Invocation {
    ParsedCall *call;
    const CallContext *context; /* its cwd follows cd */
    const Shell *shell;
    void *evaluator;
    Location location;
    SimpleCommand *command;
    const Invocation *outer; /* the command that runs it, or NULL */
    guint encloses;          /* the word at which a command starts that it runs elsewhere, or 0 */
    const char *machine;     /* the other machine on which it acts, "" if unnamed; or NULL */
    const char *script;      /* the session's own file whose commands it is running, or NULL */

    GHashTable *variables;  /* of the line: name → Data */
    GPtrArray *assignments; /* each NAME=value before it; may be NULL */

    const char *const *words;
    const Data *word_data; /* what went into each word */
    guint count;
    const CommandLine *line;

    const Data *input; /* from a pipe, a file or a here-document */
    bool has_input;
    Data *output; /* at first, all that went into its input and its words */
};

/* Whether the table of programs gives the command's program that trait. */
bool invocation_is(const Invocation *self, ProgramTrait trait);

/* Whether the program searches for files and runs a command on each, as find does. */
bool invocation_finds_files(const Invocation *self);

/*
 * Adds an operation that has no target yet. Inside a container, the kinds that only affect the
 * container become OPERATION_RUN.
 */
Operation *invocation_add_operation(Invocation *self, OperationKind kind);

/* Adds a target to an operation, and returns it or NULL. */
Target *invocation_add_target(Invocation *self, Operation *operation, TargetKind kind,
                              Effect effect, const char *text);

/*
 * Adds an operation on one file. Returns NULL if the file is not on this machine or can't be added.
 * A file that is read becomes a source of the output.
 */
Operation *invocation_add_file(Invocation *self, OperationKind kind, const char *path);

/* Adds a write that replaces all of the file's content. */
Operation *invocation_replace_file(Invocation *self, const char *path);

/* The text of a file if the session wrote it and it is still known; else NULL. */
const char *invocation_file_text(const Invocation *self, const char *path);

/* The path of the session's own file whose text is the command's input, or NULL. */
const char *invocation_input_script(const Invocation *self);

/* Adds a write at the end of a file. */
Operation *invocation_append_file(Invocation *self, const char *path);

/* Adds an operation that sends all that the command has been given or has read so far. */
Operation *invocation_add_send(Invocation *self, OperationKind kind);

/* Adds a download from an address, which becomes a source of the output. */
Operation *invocation_add_fetch(Invocation *self, const char *address);

/* Reads the files of the options that the table lists under `files`. */
void invocation_read_option_files(Invocation *self);

/* Writes those that it lists under `outputs`. */
void invocation_write_option_files(Invocation *self);

/* Treats the operands from `first` on as files that are read, which is true of most programs. */
void invocation_read_operands(Invocation *self, guint first);

/* Whether a word names something in a bucket, as s3://reports/may.txt does. */
bool is_inside_bucket(const char *word);

/* Whether a word of scp, rsync or git names another host, as in host:path. */
bool is_remote_path(const char *word);
