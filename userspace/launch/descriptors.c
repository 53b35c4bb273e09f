#include "userspace/launch/descriptors.h"

#include <unistd.h>

static int by_value(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

void descriptors_close_all_but(const int *kept, gsize count)
{
    g_autofree int *sorted = g_memdup2(kept, count * sizeof *kept);
    if (count > 0)
        qsort(sorted, count, sizeof *sorted, by_value);

    int first = STDERR_FILENO + 1;
    for (gsize i = 0; i < count; i++) {
        if (sorted[i] > first)
            close_range(first, sorted[i] - 1, 0);
        first = MAX(first, sorted[i] + 1);
    }
    close_range(first, G_MAXUINT, 0);
}
