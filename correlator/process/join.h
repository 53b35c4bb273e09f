/* What a kernel event belongs to, and how that is known. */
#pragma once

#include "correlator/base/archive.h"
#include "correlator/events/kernel_event.h"
#include "correlator/session/action.h"

typedef enum { JOIN_NONE, JOIN_TIME, JOIN_LINEAGE } JoinKind;

extern const char *const join_names[];

typedef struct {
    Session *session;
    Action *action; /* or NULL */
    JoinKind kind;
    bool ambiguous; /* time alone chose among several actions */
} Join;

typedef void JoinedFunc(void *data, const KernelEvent *event, const Join *join);

void join_archive(Archive *archive, Join *join);
