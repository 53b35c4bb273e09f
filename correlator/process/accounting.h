/* Adds up the CPU time, memory and writes of a run's processes, in one account for each action. */
#pragma once

#include "correlator/process/process.h"

typedef struct Accounting Accounting;

Accounting *accounting_new(void);
void accounting_free(Accounting *self);

/* Counts an event, and returns the account of its process. */
Usage *accounting_apply(Accounting *self, Process *process, const Session *session,
                        const KernelEvent *event);

/* Calls `emit` for each account that has changed. */
void accounting_flush(Accounting *self,
                      void (*emit)(void *data, const Session *session, Json *usage), void *data);

/* The accounts come first in an archive, and then the processes that point to them. */
void accounting_archive(Accounting *self, Archive *archive);
