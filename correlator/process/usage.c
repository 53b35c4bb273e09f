#include "correlator/process/usage.h"

#include "correlator/session/archive_references.h"

void spending_archive(Archive *archive, Spending *spending)
{
    ARCHIVE(archive, spending->cpu);
    ARCHIVE(archive, spending->peak);
    ARCHIVE(archive, spending->written);
    ARCHIVE(archive, spending->stored);
}

static void *usage_create(void)
{
    return g_new0(Usage, 1);
}

/* The table owns each account, and processes only point to theirs. */
static void *usage_borrow(void *usage)
{
    return usage;
}

void usage_archive(Archive *archive, Usage **usage)
{
    if (!archive_shared(archive, (void **)usage, usage_create, usage_borrow))
        return;

    Usage *self = *usage;
    self->session = archive_session(archive, self->session);
    self->action = archive_action(archive, self->action);
    spending_archive(archive, &self->spent);
    ARCHIVE(archive, self->processes);
    ARCHIVE(archive, self->living);
    ARCHIVE(archive, self->idle_forks);
    ARCHIVE(archive, self->idle_since);
    ARCHIVE(archive, self->stray_deletions);
}
