/* A gap is something that Sidelight could not see or keep. A session with one is never clean. */
#pragma once

/* clang-format off */
#define GAP_KINDS(X) \
    X(SKIPPED, skipped) X(ORDER, order) X(IO_URING, io_uring) X(UNGUARDED, unguarded) \
    X(DAEMON, daemon) X(HOOK_SILENT, hook_silent) X(HOOK_UNHEARD, hook_unheard) \
    X(PAYLOAD, payload) X(LOG, log) X(INTERRUPTED, interrupted) X(RESTART, restart) \
    X(STORE, store) X(STORE_WRITABLE, store_writable) X(CLOCK, clock) X(SUSPEND, suspend) \
    X(PROBE, probe) X(PROVENANCE, provenance) X(FLOW, flow) X(MEMORY, memory) X(LIMIT, limit) \
    X(UNSAVED, unsaved)
/* clang-format on */

#define AS_GAP_KIND(NAME, name) GAP_##NAME,
typedef enum { GAP_KINDS(AS_GAP_KIND) } GapKind;

/* NULL-terminated. docs/findings.md explains each. */
extern const char *const gap_names[];

typedef struct {
    GapKind kind;
    const char *detail;  /* for people */
    const char *program; /* of the harness that it is about, or NULL */
} Gap;
