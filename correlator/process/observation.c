#include "correlator/process/observation.h"

#include "correlator/base/paths.h"

const char *observation_written_path(const Observation *seen)
{
    const KernelEvent *event = seen->event;
    switch (event->kind) {
    case KERNEL_OPEN:
        return event->writes ? event->path : NULL;
    case KERNEL_TRUNCATE:
    case KERNEL_CHMOD:
        return event->path;
    case KERNEL_RENAME:
    case KERNEL_LINK:
    case KERNEL_SYMLINK:
    case KERNEL_MOUNT:
        return event->other;
    default:
        return NULL;
    }
}

const char *observation_written_among(const Observation *seen, const GPtrArray *places)
{
    const char *names[] = {observation_written_path(seen), seen->known_name};
    for (gsize i = 0; i < G_N_ELEMENTS(names); i++)
        if (names[i] && path_matches_any(names[i], places, seen->context->home))
            return names[i];
    return NULL;
}
