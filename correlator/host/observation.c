#include "correlator/host/observation.h"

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
