/* Reads what a user replies after a stop: `allow ID`, or words that say to go on. */
#pragma once

#include "correlator/policy/policy.h"

/* A longer turn is never an `allow ID`. */
#define ALLOW_REPLY_BYTES_MAX 64

typedef struct {
    char id[ALLOW_REPLY_BYTES_MAX]; /* of a call that the gate stopped, or of a kernel's refusal */
    bool always;
} AllowReply;

/* Returns false unless the whole turn is `allow ID` or `always allow ID`. */
bool user_reply_read_allow(const char *turn, AllowReply *reply);

/* Whether a short turn tells the agent to go on, in one of the policy's `go_on` phrases. */
bool user_reply_says_go_on(const Policy *policy, const char *turn);
