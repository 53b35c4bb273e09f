/* What the parts of the shell reader share: syntax.c, operators.c and words.c. */
#pragma once

#include "correlator/call/shell/syntax.h"

typedef struct Parser Parser;

struct Parser {
    const char *at;
    ShellLine *line;
    GArray *documents; /* PendingDocument: their bodies start at the next newline */
    int depth;
    guint subshell;
    ShellRange input;     /* of the compound command that is being read */
    const char *function; /* the function whose body is being read, or NULL */

    /*
     * Reads the commands inside a substitution. It is a callback so that words.c need not depend on
     * syntax.c, which depends on it.
     */
    void (*read_commands)(Parser *self, char closer);
};

typedef struct {
    ShellWord *body;
    const char *delimiter;
    bool expands, strips_tabs;
} PendingDocument;

/* Records the first error, and moves to the end of the text so that every loop ends. */
void parser_fail(Parser *self, const char *error);

/*
 * Raises `depth`. Past the limit of nesting it fails the parse and returns false. Either way, the
 * caller lowers `depth` again.
 */
bool parser_descend(Parser *self);

/* Counts one word, expansion or subshell, and fails past the limit. */
void parser_count_part(Parser *self);

/* An empty word that the line owns. */
ShellWord *parser_new_word(Parser *self);

/* Reads up to the next blank or operator. */
ShellWord *parser_read_word(Parser *self);

/* Whether the (( at `text` is closed by )), and so opens arithmetic and not two subshells. */
bool opens_arithmetic(const char *text);

/* Reads from (( to )), with the commands in it. */
void parser_read_arithmetic(Parser *self);

/* Reads the bodies of the here-documents that were announced on the line that has just ended. */
void parser_read_documents(Parser *self);

/* Skips blanks and a comment, but no newline. */
void parser_skip_blanks(Parser *self);

/* Moves past `operator` if it comes next. */
bool parser_take_operator(Parser *self, const char *operator);

/* Skips blanks, and returns whether a word comes next. */
bool parser_at_word(Parser *self);

/* Adds a redirection to the command, if one comes next. */
bool parser_read_redirect(Parser *self, ShellCommand *command);
