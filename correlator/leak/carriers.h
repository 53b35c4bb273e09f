/*
 * A *carrier* is a file that holds a secret but is not that secret's own. Contact with a project's
 * secret only makes a file worth a look. The daemon takes the look, and this keeps what it found.
 */
#pragma once

#include "correlator/process/taint.h"

/* What was found in one version of a file. In a `secrets` line it has the file's id too. */
typedef struct {
    Micros changed;
    bool is_opaque; /* it is an archive or ciphertext */
    char *holds;    /* the path of the secret of which it has a value, or TOKEN_PATH; or NULL */
    char *earlier;  /* the path of a secret that reached it in another session, or NULL */
} Look;

/* Stands for the path of a credential that is known only by its shape. */
#define TOKEN_PATH "a token or a private key"

typedef struct Carriers Carriers;

Carriers *carriers_new(void);
void carriers_free(Carriers *self);

void carriers_learn(Carriers *self, Json *looks);

/* NULL unless the version that the event is about has been looked at. */
const Look *carriers_look(const Carriers *self, const KernelEvent *event);

/* Notes that a program which had only loaded the step's secret wrote the file. */
void carriers_note_contact(Carriers *self, FileId file, TaintStep *step);
TaintStep *carriers_contact(const Carriers *self, FileId file);

void carriers_forget(Carriers *self, FileId file);

void carriers_archive(Carriers *self, Archive *archive);
