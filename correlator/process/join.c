#include "correlator/process/join.h"

#include "correlator/session/archive_references.h"

const char *const join_names[] = {"none", "time", "lineage", NULL};

void join_archive(Archive *archive, Join *join)
{
    join->session = archive_session(archive, join->session);
    join->action = archive_action(archive, join->action);
    ARCHIVE(archive, join->kind);
    ARCHIVE(archive, join->ambiguous);
}
