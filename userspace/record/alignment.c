#include "userspace/record/alignment.h"

#include "correlator/call/shell/syntax.h"
#include "correlator/call/tools/parse.h"

/* A command or path that is seen more often than this says little about when an action ran. */
#define OCCURRENCES_MAX 64

typedef struct {
    Micros difference;
    guint action;
} Pair;

static void note(GHashTable *index, const char *key, Micros time)
{
    GArray *times = g_hash_table_lookup(index, key);
    if (!times)
        g_hash_table_insert(index, g_strdup(key),
                            times = g_array_new(FALSE, FALSE, sizeof(Micros)));
    if (times->len <= OCCURRENCES_MAX)
        g_array_append_val(times, time);
}

static void note_exec(GHashTable *index, const KernelEvent *event)
{
    g_autofree char *whole = g_strjoinv(" ", event->argv);
    const char *script =
        shell_script_argument((const char *const *)event->argv, g_strv_length(event->argv));
    g_autoptr(ShellLine) line = shell_parse(script ?: "");
    note(index, script ?: whole, event->time);
    EACH (const ShellCommand, command, line->commands)
        if (command->words->len == 2 && streq(shell_command_word(command, 0), "eval"))
            note(index, shell_command_word(command, 1), event->time);
}

/* Notes when each command, path and address was seen. */
static void note_event(const StreamItem *item, void *index)
{
    const KernelEvent *event = item->event;
    if (event->kind == KERNEL_EXEC)
        note_exec(index, event);
    else if (!event->folded && event->kind != KERNEL_SEND && (event->path || event->address))
        note(index, event->path ?: event->address, event->time);
}

static bool add_pairs(GArray *pairs, const GArray *times, Micros said, guint action)
{
    for (guint i = 0; times && times->len <= OCCURRENCES_MAX && i < times->len; i++)
        g_array_append_val(pairs, ((Pair){g_array_index(times, Micros, i) - said, action}));
    return times != NULL;
}

static int by_difference(const void *a, const void *b)
{
    Micros first = ((const Pair *)a)->difference;
    Micros second = ((const Pair *)b)->difference;
    return (first > second) - (first < second);
}

/*
 * Finds the range of differences, `width` wide, that the most actions fall into. On a tie it takes
 * the one nearest to no offset. `pairs` must be sorted.
 */
static Alignment densest(const GArray *pairs, guint actions, Micros width)
{
    const Pair *all = (const Pair *)pairs->data;
    g_autofree guint *within = g_new0(guint, actions);
    Alignment best = {0};
    guint distinct = 0;
    for (guint first = 0, last = 0; last < pairs->len; last++) {
        distinct += within[all[last].action]++ == 0;
        for (; all[last].difference - all[first].difference > width; first++)
            distinct -= --within[all[first].action] == 0;
        Micros median = all[(first + last) / 2].difference;
        if (distinct > best.matched || (distinct == best.matched && ABS(median) < ABS(best.offset)))
            best = (Alignment){median, distinct};
    }
    return best;
}

bool alignment_find(const GPtrArray *lines, const Stream *stream, const Context *context,
                    Micros tolerance, Alignment *found, GError **error)
{
    g_autoptr(GHashTable) index =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
    if (!stream_each(stream, "kernel", 0, note_event, index, error))
        return false;

    g_autoptr(GArray) pairs = g_array_new(FALSE, FALSE, sizeof(Pair));
    const char *cwd = stream->run.snapshot.cwd;
    CallContext where = {context->policy, context->home, cwd, cwd};
    for (guint i = 0; i < lines->len; i++) {
        LogEvent event = log_event_read(lines->pdata[i]);
        g_autoptr(ParsedCall) call =
            event.kind == LOG_ACTION ? parsed_call_parse(&where, &event.call) : NULL;
        if (!call || (call->command &&
                      add_pairs(pairs, g_hash_table_lookup(index, call->command), event.time, i)))
            continue;
        EACH (const Target, target, call->targets)
            add_pairs(pairs, g_hash_table_lookup(index, target->value), event.time, i);
    }
    g_array_sort(pairs, by_difference);
    *found = densest(pairs, lines->len, tolerance);
    return true;
}
