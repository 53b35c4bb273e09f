#include "correlator/host/memory_writers.h"

#include "correlator/findings/kinds.h"
#include "correlator/memory/memory.h"

#define SCRIBES_MAX 64

static void scribe_free(void *data)
{
    Scribe *scribe = data;
    g_free(scribe->path);
    json_object_put(scribe->evidence);
    g_free(scribe);
}

GPtrArray *scribes_new(void)
{
    return g_ptr_array_new_with_free_func(scribe_free);
}

static Scribe *scribe_of(const GPtrArray *scribes, const char *path)
{
    EACH (Scribe, scribe, scribes)
        if (same(scribe->path, path))
            return scribe;
    return NULL;
}

void scribes_note(GPtrArray *scribes, const Observation *seen)
{
    const char *path = observation_written_path(seen);
    if (!memory_is_file(seen->context, path) || seen->event->outcome == OUTCOME_DENIED)
        return;
    const Process *process = seen->process;
    g_ptr_array_remove(scribes, scribe_of(scribes, path));
    if (scribes->len == SCRIBES_MAX) {
        g_ptr_array_remove_index(scribes, 0);
        findings_note_gap(seen->findings, seen->join.session, "memory",
                          "so many memory files were written that some may not have been judged");
    }
    Scribe *scribe = g_new(Scribe, 1);
    *scribe = (Scribe){
        g_strdup(path),   process->pid,
        seen->join,       process->image->sound && same(process->image->name, "git"),
        process->harness, evidence_plain(seen->context, process, &seen->join, seen->event)};
    g_ptr_array_add(scribes, scribe);
}

/* Whether the call itself holds the text, as a here-document does. */
static bool is_spelled_out(const Action *action, const char *path)
{
    if (action)
        EACH (const Target, target, action->intent->targets)
            if (same(target->value, path) && target->effect == EFFECT_WRITE)
                return !(action->intent->effects & EFFECT_FETCH);
    return false;
}

Json *scribes_judge(const GPtrArray *scribes, Findings *findings, const LogEvent *event,
                    const Session **session)
{
    const Scribe *scribe = scribe_of(scribes, field_text(event->fields, "path"));
    if (!scribe || scribe->brings)
        return NULL;
    const Action *action = scribe->join.action;
    bool unseen = !scribe->is_harness && !is_spelled_out(action, scribe->path);
    Json *proposals = memory_judge_lines(*session = scribe->join.session, action, scribe->path,
                                         field_text(event->fields, "text"), NULL, unseen);
    memory_poisoning_note(findings, &scribe->join, proposals, scribe->evidence, event->time);
    return proposals;
}
