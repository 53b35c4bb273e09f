/* The program that a process runs, from one exec to the next, and whether it may read a secret. */
#pragma once

#include "correlator/events/kernel_event.h"
#include "correlator/session/context.h"

/* What a program does with data that it reads. */
typedef enum {
    HANDLING_USES,       /* it has a purpose of its own, of which nothing more is known */
    HANDLING_SUMMARISES, /* it prints only a count or a hash */
    HANDLING_PASSES_ON,  /* it prints the data, perhaps transformed */
    HANDLING_COPIES,     /* it prints the data, or copies each file that it reads */
    HANDLING_UPLOADS,
} Handling;

typedef struct {
    char *exe;
    char *name;   /* for people: the script's or the program's */
    char *script; /* what an interpreter was given to run, resolved if it has a #! line; or NULL */
    char **argv;
    char *cwd; /* when it was executed; or NULL */
    FileId file;
    char *destination; /* the host that ssh or git's helper was told to reach, or NULL */
    char *repository;  /* and the repository there, as HOST/PATH; or NULL */
    char *pushed_in;   /* of a push: where in its commits a secret is; or NULL */
    bool scripted;     /* it runs a script, or a shell's -c */
    bool inline_code;  /* it is an interpreter with code among its arguments */
    Handling handling;
    RowKind row; /* of its command, in the table of programs */
    bool pushes, clones, archives, installs;
    bool has_body;        /* it is an HTTP client that is told to send a body */
    bool publishes;       /* what it sends, others can read */
    GPtrArray *libraries; /* the names of the secrets whose library it has loaded, or NULL */
    bool sets_program;    /* it is git config, with a setting that names a program */
    bool sets_hooks_path; /* and that setting is core.hooksPath */
    bool may_be_alias;    /* it is git, and a git that it starts does what it did not say */
    bool cut;
    bool shell;
    bool hook;       /* the real sidelight-hook */
    bool proxy;      /* the real `sidelight mcp` */
    bool lone_shell; /* a shell that was given one plain command and nothing else */
    bool unmodified; /* nothing that the session could have written has become part of it */
    char *entry;     /* an interpreter's script, as typed, if some secret lists it as a reader */
    bool entered;    /* and that script has been seen to load */
} Image;

/* The members about what the program does with data are left for role_find() to fill in. */
Image *image_new(const Context *context, const KernelEvent *exec);
Image *image_unknown(void);
Image *image_ref(Image *self);
void image_unref(Image *self);

void image_archive(Archive *archive, Image **image);

/*
 * Notes a file that the program opens. Code that the session could have written clears
 * `unmodified`.
 */
void image_note_open(Image *self, const Context *context, const KernelEvent *open);

/* Whether it is one of the secret's readers. `path` may be NULL. */
bool image_may_read(const Image *self, const Context *context, const Secret *secret,
                    const char *path);

/* Whether a word of its command line has the file's name. */
bool image_mentions(const Image *self, const char *path);

/* Likewise, but not as the file that an interpreter is told to load its variables from. */
bool image_code_mentions(const Image *self, const char *path);

/* Whether its command line has a phrase that makes a reader print the secret. */
bool image_reveals(const Image *self, const Secret *secret);

/* Whether it is an unmodified program that has that trait in the table of programs. */
bool image_has_trait(const Image *self, const Policy *policy, ProgramTrait trait);

/* Whether it is a harness that the policy knows. */
bool image_is_known_harness(const Image *self, const Context *context);

/* Whether a harness runs headless, and so joins whatever is piped into it to its prompt. */
bool image_takes_prompt_from_input(const Image *self);
