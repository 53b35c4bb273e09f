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

/*
 * Serves one kind of request, in a job. It must have command_request_finish() called, at once or
 * later.
 */
typedef void CommandFunc(CommandRequest *request);

/* Where to put a failure, which is then sent in place of the reply. Only the first is kept. */
GError **command_request_error(const CommandRequest *self);

/* Answers a CommandRequest and frees it. It takes a void pointer so that it can be a JobFunc. */
void command_request_finish(void *self);
