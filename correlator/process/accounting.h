/* Books what the processes of a run use to the accounts of their actions. */
#pragma once

#include "correlator/process/process.h"

typedef struct Usages Usages;

Usages *usages_new(void);
void usages_free(Usages *self);

/* Books an event, and returns the account of its process. */
Usage *usages_apply(Usages *self, Process *process, const Session *session,
                    const KernelEvent *event);

/* Calls `emit` for each account that has changed. */
void usages_flush(Usages *self, void (*emit)(void *data, const Session *session, Json *usage),
                  void *data);

/* The accounts come first in an archive, and then the processes that point to them. */
void usages_archive(Usages *self, Archive *archive);
