/* Sensitive work that no action accounts for. */
#include "correlator/findings/kinds.h"

static void observe(const Observation *seen)
{
    const Trail *read = seen->secret_read;
    if (seen->join.action || !read)
        return;
    g_autofree char *summary =
        g_strdup_printf("%s read %s outside any tool call", seen->process->image->name, read->path);
    g_autofree char *next = g_strdup_printf(
        "find out what started it; if it may, add the program to `readers` in [secret %s]",
        read->secret->name);
    observation_raise(
        seen, &(Claim){&kind_unattributed_activity, CONFIDENCE_MEDIUM, read->path, summary, next});
}

const FindingKind kind_unattributed_activity = {"unattributed_activity", "ASI10", "AML.T0055",
                                                observe};
