#include "userspace/inputs/line_ids.h"

#define INPUT_PREFIX "in"
#define OTHER_PREFIX "e"

typedef struct {
    bool is_set;
    guint inputs, others; /* the last number of each */
} Counters;

/* A restored run goes on from its count of lines, which no id that it gave can exceed. */
static Counters *counters_of(const Run *run)
{
    Counters *self = run_state(run, &line_ids_part);
    guint lines = recorder_line_count(run_recorder(run));
    if (!self->is_set)
        *self = (Counters){true, lines, lines};
    return self;
}

char *line_ids_next(Run *run, LogKind kind)
{
    if (kind == LOG_INPUT)
        return g_strdup_printf(INPUT_PREFIX "%u", ++counters_of(run)->inputs);
    return g_strdup_printf(OTHER_PREFIX "%u", ++counters_of(run)->others);
}

void line_ids_reserve(Run *run, const char *id)
{
    Counters *self = counters_of(run);
    if (g_str_has_prefix(id, INPUT_PREFIX))
        self->inputs = MAX(self->inputs, (guint)number_after(id, INPUT_PREFIX));
    else if (g_str_has_prefix(id, OTHER_PREFIX))
        self->others = MAX(self->others, (guint)number_after(id, OTHER_PREFIX));
}

const RunPart line_ids_part = {sizeof(Counters)};
