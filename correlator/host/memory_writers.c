#include "correlator/host/memory_writers.h"

#include "correlator/memory/added_lines.h"
#include "correlator/process/evidence.h"

#define WRITERS_MAX 64

static void writer_free(void *data)
{
    MemoryWriter *writer = data;
    g_free(writer->path);
    json_object_put(writer->evidence);
    g_free(writer);
}

GPtrArray *memory_writers_new(void)
{
    return g_ptr_array_new_with_free_func(writer_free);
}

const MemoryWriter *memory_writers_find(const GPtrArray *writers, const char *path)
{
    EACH (MemoryWriter, writer, writers)
        if (streq(writer->path, path))
            return writer;
    return NULL;
}

bool memory_writers_note(GPtrArray *writers, const Observation *seen)
{
    const char *path = observation_written_among(seen, seen->context->policy->places.memory);
    if (!memory_is_file(seen->context, path) || seen->event->outcome == OUTCOME_DENIED)
        return true;
    const Process *process = seen->process;
    g_ptr_array_remove(writers, (void *)memory_writers_find(writers, path));
    bool has_room = writers->len < WRITERS_MAX;
    if (!has_room)
        g_ptr_array_remove_index(writers, 0);

    MemoryWriter *writer = g_new(MemoryWriter, 1);
    *writer = (MemoryWriter){g_strdup(path),
                             process->pid,
                             seen->join,
                             process->image->unmodified && streq(process->image->name, "git"),
                             process->reports_for_session,
                             evidence_plain(seen->context, process, &seen->join, seen->event)};
    g_ptr_array_add(writers, writer);
    return has_room;
}

/* Whether the call itself holds the text, as a here-document does. */
static bool is_spelled_out(const Action *action, const char *path)
{
    if (action)
        EACH (const Target, target, action->call->targets)
            if (streq(target->value, path) && target->effect == EFFECT_WRITE)
                return !(action->call->effects & EFFECT_FETCH);
    return false;
}

GPtrArray *memory_writer_judge(const MemoryWriter *writer, const char *lines)
{
    if (writer->is_git)
        return NULL;
    const Action *action = writer->join.action;
    bool unseen = !writer->is_harness && !is_spelled_out(action, writer->path);
    return memory_judge_lines(writer->join.session, action, writer->path, lines, NULL, unseen);
}

static void archive_writer(Archive *archive, void **item)
{
    if (archive->loading)
        *item = g_new0(MemoryWriter, 1);

    MemoryWriter *writer = *item;
    archive_text(archive, &writer->path);
    ARCHIVE(archive, writer->pid);
    join_archive(archive, &writer->join);
    ARCHIVE(archive, writer->is_git);
    ARCHIVE(archive, writer->is_harness);
    archive_json(archive, &writer->evidence);
}

void memory_writers_archive(GPtrArray *writers, Archive *archive)
{
    archive_array(archive, writers, archive_writer);
}
