/* Tells when a process gets hold of a secret: by path, by inode, or from a program or a service. */
#pragma once

#include "correlator/leak/contents.h"
#include "correlator/leak/links.h"
#include "correlator/process/observation.h"

typedef struct Secrets Secrets;

Secrets *secrets_new(const Context *context, Contents *contents, const Links *links);
void secrets_free(Secrets *self);

/* Takes the files of a `secrets` line, which are then known under any name. */
void secrets_learn(Secrets *self, Json *files);

SecretAccess secrets_recognise(Secrets *self, Process *process, const Join *join,
                               const KernelEvent *event);

/* The path of the secret that an open is of, by whatever name; or NULL. */
char *secrets_path_of(Secrets *self, const KernelEvent *open);

/* Whether a limit kept it from knowing a secret under another name. */
bool secrets_overflowed(const Secrets *self);

void secrets_archive(Secrets *self, Archive *archive);
