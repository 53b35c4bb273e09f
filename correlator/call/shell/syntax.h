/*
 * Reads a line of Bash into the list of its simple commands, however they are nested. It runs and
 * expands nothing. Whatever it can't read sets `error`, so that a caller can fail closed.
 *
 * In `cat "$(ls)" | wc -l` there are three commands: ls, cat and wc. The word of cat has one
 * expansion, whose range is ls. The input of wc is the range of ls and cat.
 */
#pragma once

#include "correlator/base/base.h"

#define SHELL_NESTING_MAX 32
#define SHELL_COMMANDS_MAX 4096
/* Words, expansions and subshells together. Each takes far more memory than its text. */
#define SHELL_PARTS_MAX 65536

/* Stands in a word for what commands will print. */
#define SHELL_UNKNOWN_OUTPUT "$()"

/* The commands of a line from index `first` up to, and not including, `end`. */
typedef struct {
    guint first, end;
} ShellRange;

typedef enum {
    EXPANSION_VARIABLE, /* $NAME, ${NAME} or ${NAME:-fallback} */
    EXPANSION_OUTPUT,   /* $(commands) or `commands` */
    EXPANSION_PIPE,     /* <(commands) */
    EXPANSION_DERIVED,  /* a part of a variable, such as ${NAME%.c} */
    EXPANSION_OTHER,    /* arithmetic, or >(commands) */
} ExpansionKind;

/* A part of a word that is known only when the line runs. */
typedef struct {
    ExpansionKind kind;
    guint start, end; /* where it stands in the word's text */
    const char *variable, *fallback;
    ShellRange commands;
    bool quoted;
} ShellExpansion;

typedef struct {
    char *text;         /* without quotes; a variable stands as $NAME and commands as $() */
    GArray *expansions; /* ShellExpansion, or NULL */
    bool has_braces;    /* outside quotes, as in {a,b} */
} ShellWord;

typedef enum { REDIRECT_READ, REDIRECT_WRITE, REDIRECT_APPEND } RedirectKind;

typedef struct {
    RedirectKind kind;
    const ShellWord *file;
} ShellRedirect;

/*
 * A simple command. If it has no words, it only assigns variables, or holds the redirections of a
 * compound command.
 */
typedef struct {
    GPtrArray *assignments;    /* ShellWord: NAME=value */
    GPtrArray *words;          /* ShellWord */
    GArray *redirects;         /* ShellRedirect */
    const ShellWord *document; /* a here-document or here-string, or NULL */
    ShellRange input;          /* the commands that are piped into it */
    guint subshell;            /* 0 is the line's own shell */
    bool forked;               /* part of a pipeline, so that a cd in it does not last */
    bool loops;           /* the head of a for loop: its words are the variable and its values */
    ShellRange body;      /* of that loop */
    const char *function; /* the function in whose body it stands, or NULL */
} ShellCommand;

typedef struct {
    GPtrArray *commands; /* ShellCommand */
    GArray *subshells;   /* guint: the parent of each */
    bool compound;       /* has any operator, redirection, expansion or assignment */
    const char *error;   /* why the rest could not be read, or NULL */
    const char *unread;  /* the start of that rest */
    bool misquoted;      /* the error is a quote or a backtick too many, which Bash refuses too */
    bool over_limit;     /* the error is that it has too many commands or parts */
    guint parts;         /* counts towards SHELL_PARTS_MAX */
    GPtrArray *words;    /* owns every ShellWord */
    GStringChunk *names;
} ShellLine;

ShellLine *shell_parse(const char *text);
void shell_line_free(ShellLine *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShellLine, shell_line_free)

/* The text of a command's word, or NULL if it has fewer. */
const char *shell_command_word(const ShellCommand *command, guint index);

/* The script in a shell's arguments, as in `bash -lc SCRIPT`, or NULL. */
const char *shell_script_argument(const char *const *argv, guint count);

/* The text as one word of a shell line, in quotes unless it needs none. */
char *shell_quote(const char *text);

/* The first word after a shell's own options. */
typedef struct {
    guint index;
    const char *word; /* or NULL */
    bool is_code;     /* -c came before it */
    bool is_argument; /* -s came before it, so the code is the shell's input */
} ShellOperand;

ShellOperand shell_first_operand(const char *const *argv, guint count);

/* The file that a shell is told to run, or NULL. */
const char *shell_script_file(char **argv);
