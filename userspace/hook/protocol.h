/*
 * What sidelight-hook and the daemon say to each other. The hook sends "hook HARNESS\n" and the
 * payload, then shuts its side. The daemon answers "STATUS LENGTH\n", LENGTH bytes for the hook's
 * standard output, and the rest for its standard error.
 */
#pragma once

#define SYSTEM_SOCKET "/run/sidelight/socket"
#define RUN_DIRECTORY_PREFIX "/run/sidelight-" /* of the folder with one run's hook and socket */
#define SOCKET_VARIABLE "SIDELIGHT_SOCKET"
#define OBSERVE_VARIABLE "SIDELIGHT_OBSERVE"
#define HOOK_GREETING "hook "
#define HOOK_OBSERVING " observe"

/* Every harness takes this status, with text on the standard error, as a denial. */
#define STATUS_DENY 2

/* With this status, the harness shows that text to its user and goes on. */
#define STATUS_WARN 1

/* How long the hook waits for an answer. It is less than the harness waits for the hook. */
#define HOOK_PATIENCE_SECONDS 55

/* The same for a hook that only observes, and for `doctor`. */
#define BRIEF_PATIENCE_SECONDS 2

/* How long after the daemon's last sign of life a hook waits for it to come back. */
#define RESTART_SECONDS 10
