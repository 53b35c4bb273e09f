/* Reads a shell line well enough to list its simple commands. It runs and expands nothing. */
#pragma once

#include "correlator/base/base.h"

#define SHELL_NESTING_MAX 16
#define SHELL_COMMANDS_MAX 4096

typedef struct ShellCommand ShellCommand;

struct ShellCommand {
    GPtrArray *words;    /* unquoted; variables that the line itself set are filled in */
    GPtrArray *reads;    /* files after < */
    GPtrArray *writes;   /* files after > and >> */
    char *document;      /* a here-document or here-string */
    ShellCommand *feeds; /* takes this one's output, by a pipe or a substitution */
    bool piped;          /* gets its input from a pipe */
    bool computed;       /* has a word that is known only when it runs */
    bool assigns;        /* starts with NAME=value */
};

typedef struct {
    GPtrArray *commands; /* ShellCommand, each after those that feed it */
    bool compound;       /* has any operator, redirection, substitution or assignment */
    bool too_big;        /* passed a limit above, so that commands are missing */
} ShellLine;

ShellLine *shell_parse(const char *text);
void shell_line_free(ShellLine *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ShellLine, shell_line_free)

/* The script in a shell's arguments, as in `bash -lc SCRIPT`, or NULL. */
const char *shell_script_argument(const char *const *argv, guint count);

/* The text as one word of a shell line, in quotes unless it needs none. */
char *shell_word(const char *text);
