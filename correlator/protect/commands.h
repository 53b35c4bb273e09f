/*
 * Decides on each command that the kernel holds, and follows those that were refused until they
 * have ended. bpf/command.h explains the holding.
 */
#pragma once

#include "correlator/leak/send_decision.h"

/* What the monitor must do about the process of the latest event. */
typedef struct {
    char *reason;          /* it must be ended, and be told this; or NULL */
    bool may_not_send;     /* it may run, but its sends must stay held */
    bool has_no_downloads; /* none of the run's connections so far has brought one */
} CommandVerdict;

typedef struct Commands Commands;

Commands *commands_new(void);
void commands_free(Commands *self);

/*
 * Takes each event, and sets `seen->objection` if there is one. For a KERNEL_HOLD, `answer` is what
 * the leak guard has said, and is turned into a refusal if need be.
 */
void commands_take(Commands *self, Observation *seen, HoldAnswer *answer);

const CommandVerdict *commands_verdict(const Commands *self);
bool commands_overflowed(const Commands *self);

void commands_archive(Commands *self, Archive *archive);
