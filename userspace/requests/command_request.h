/* What one of Sidelight's commands asks of the daemon: a line with a `request` member. */
#pragma once

#include "userspace/requests/incoming.h"

typedef struct {
    Incoming *incoming;
    WorkerContext *worker;
    Json *fields, *reply;
    AccountInfo account; /* of the caller */
    bool is_operator;    /* root, or a member of the operators' group */
} CommandRequest;

/* Serves one kind, in a job. It must see to it that command_request_finish() is called, then or
 * later. */
typedef void CommandFunc(CommandRequest *request);

/* Where a failure goes. It takes the place of the reply. */
GError **command_request_error(const CommandRequest *self);

/* Answers it and frees it. Takes a CommandRequest, in the shape of a job. */
void command_request_finish(void *self);
