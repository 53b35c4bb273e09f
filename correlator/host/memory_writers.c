#include "correlator/host/memory_writers.h"

#include "correlator/findings/kinds.h"
#include "correlator/memory/memory.h"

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

static MemoryWriter *writer_of(const GPtrArray *writers, const char *path)
{
    EACH (MemoryWriter, writer, writers)
        if (streq(writer->path, path))
            return writer;
    return NULL;
}

void memory_writers_note(GPtrArray *writers, const Observation *seen)
{
    const char *path = observation_written_path(seen);
    if (!memory_is_file(seen->context, path) || seen->event->outcome == OUTCOME_DENIED)
        return;
    const Process *process = seen->process;
    g_ptr_array_remove(writers, writer_of(writers, path));
    if (writers->len == WRITERS_MAX) {
        g_ptr_array_remove_index(writers, 0);
        findings_note_gap(seen->findings, seen->join.session, "memory",
                          "so many memory files were written that some may not have been judged");
    }
    MemoryWriter *writer = g_new(MemoryWriter, 1);
    *writer = (MemoryWriter){
        g_strdup(path),   process->pid,
        seen->join,       process->image->sound && streq(process->image->name, "git"),
        process->harness, evidence_plain(seen->context, process, &seen->join, seen->event)};
    g_ptr_array_add(writers, writer);
}

/* Whether the call itself holds the text, as a here-document does. */
static bool is_spelled_out(const Action *action, const char *path)
{
    if (action)
        EACH (const Target, target, action->intent->targets)
            if (streq(target->value, path) && target->effect == EFFECT_WRITE)
                return !(action->intent->effects & EFFECT_FETCH);
    return false;
}

Json *memory_writers_judge(const GPtrArray *writers, Findings *findings, const LogEvent *event,
                           const Session **session)
{
    const MemoryWriter *writer = writer_of(writers, field_text(event->fields, "path"));
    if (!writer || writer->brings)
        return NULL;
    const Action *action = writer->join.action;
    bool unseen = !writer->is_harness && !is_spelled_out(action, writer->path);
    Json *proposals = memory_judge_lines(*session = writer->join.session, action, writer->path,
                                         field_text(event->fields, "text"), NULL, unseen);
    memory_poisoning_note(findings, &writer->join, proposals, writer->evidence, event->time);
    return proposals;
}
