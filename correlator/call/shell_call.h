/* One simple command of a shell line while its targets are being read. */
#pragma once

#include "correlator/call/intent.h"
#include "correlator/call/shell.h"

/* What comes out of a command, as far as the next one is concerned. */
typedef enum {
    YIELDS_FILES = 1 << 0,
    YIELDS_ENVIRONMENT = 1 << 1,
    YIELDS_DOWNLOAD = 1 << 2,
    YIELDS_DECODED = 1 << 3,
} Yield;

typedef struct {
    Intent *intent;
    const Setting *setting;
    const ShellCommand *command;
    const char *const *words; /* from the program on, without wrappers such as sudo */
    guint count;
    const char *program; /* without its folder */
    guint takes;         /* the yields of the commands that feed it */
    guint yields;
} ShellCall;

Target *call_add(ShellCall *call, TargetKind kind, Effect effect, const char *text);

/* Whether a word is one of `options`, or bundles the short option `letter`. */
bool call_has_option(const ShellCall *call, char letter, const char *options);

/* The index of the first word from `from` on that is neither an option nor the value of one. */
guint call_operand(const ShellCall *call, guint from, const char *valued_options);

/* Adds what the command reads, if it is like most programs. */
void call_read_files(ShellCall *call, guint from);

/* Readers for programs that talk to other hosts. Each returns false if the call is not its kind. */
bool call_read_network(ShellCall *call);

/* Whether a word of scp or rsync names another host. */
bool is_remote_file(const char *word);
