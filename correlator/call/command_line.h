/*
 * A command's options and operands, read with the help of the table of programs. It serves both for
 * the commands in a tool call and for those that the kernel sees executed.
 */
#pragma once

#include "correlator/call/place.h"
#include "correlator/policy/policy.h"

typedef enum {
    OPTION_FLAG,
    OPTION_VALUED,
    OPTION_FILE,
    OPTION_OUTPUT,
    OPTION_SOURCE,
    OPTION_DESTINATION,
    OPTION_NAME,
    OPTION_SCRIPT,
} OptionKind;

typedef struct {
    const char *name;
    const char *value; /* or NULL */
    OptionKind kind;
    guint index; /* of its word */
} Option;

typedef struct {
    const char *text;
    guint index;
    bool after_flag;   /* follows an option that the table lacks, so may be its value */
    bool after_dashes; /* follows -- */
} Operand;

typedef struct {
    const char *program;       /* without its folder, or a version after @ */
    const GPtrArray *sections; /* Program: those of the table that describe it; or NULL */
    GArray *options;           /* Option; -rf gives -rf, -r and -f */
    GArray *operands;          /* Operand */
    GStringChunk *names;
} CommandLine;

/* The row of the table that fits a command. */
typedef struct {
    RowKind kind;
    const Program *program; /* NULL if none fits */
    guint first_target;     /* the operand after the row's words */
} Row;

/* `words` must outlive it, and there must be at least one. */
CommandLine *command_line_parse(const Policy *policy, const char *const *words, guint count);
void command_line_free(CommandLine *self);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommandLine, command_line_free)

#define EACH_OPTION(option, line)                                                                  \
    for (const Option *option = (const Option *)(line)->options->data; /* NOLINT */                \
         option && option < (const Option *)(line)->options->data + (line)->options->len;          \
         option++)

/* The last option that is one of the space-separated `names`, or NULL. */
const Option *command_line_option(const CommandLine *self, const char *names);

/* Its value, or NULL. */
const char *command_line_value(const CommandLine *self, const char *names);

/* These return NULL past the last operand. */
const Operand *command_line_operand_at(const CommandLine *self, guint index);
const char *command_line_operand(const CommandLine *self, guint index);

/* The part of a place that the section says an option names, or -1. */
int program_place_option(const Program *program, const char *option);

/* Finds the longest row of `sections` that fits. */
Row command_line_match(const CommandLine *self, const GPtrArray *sections);
