#include "userspace/inputs/surroundings.h"

#include "correlator/process/peer_auth.h"
#include "userspace/harness/transcript.h"

/* A harness writes its transcript a little late, so one look may be too early. */
#define LOOKS_AFTER_PROMPT 2
#define HEARD_MAX 65536

static Json *read_files(void *data, const char *path, const char *pattern, gsize tail)
{
    const Run *run = data;
    if (strlen(path) >= PATH_MAX || strlen(pattern ?: "") >= PATH_MAX)
        return NULL;

    MonitorRequest request =
        monitor_request_for(REQUEST_HARNESS_FILES, path, run_context(run)->home);
    g_strlcpy(request.text, pattern ?: "", sizeof request.text);
    request.number = tail;
    g_autoptr(Json) found = run_ask_as_owner(run, request);
    if (field_flag(found, "cut"))
        run_note_gap(run, GAP_LIMIT, "the harness has more skills or commands than are looked at");
    return json_object_get(field(found, "files"));
}

static bool is_news(void *data, Json *line)
{
    Run *run = data;
    const Session *session = run_session(run, field_text(line, "session"));
    if (!session)
        return false;
    if (!field_flag(line, UNHOOKED)) {
        const Action *action = session_action(session, field_text(line, "action"));
        return action && !action->answered && !action_was_denied(action);
    }

    if (g_hash_table_size(run->heard) == HEARD_MAX)
        g_hash_table_remove_all(run->heard);
    return g_hash_table_add(run->heard,
                            g_strjoin(" ", session_id(session), field_text(line, "id"), NULL));
}

static bool transcript_is_due(void *data)
{
    Run *run = data;
    if (run->transcript_looks == 0)
        return false;
    run->transcript_looks--;
    return true;
}

Surroundings surroundings_of(Run *run)
{
    return (Surroundings){run, read_files, is_news, transcript_is_due};
}

const Process *surroundings_harness(const Run *run, pid_t caller)
{
    const Process *process = host_process(run_host(run), caller);
    return process ? peer_principal((Process *)process) : NULL;
}

void surroundings_note_line(Run *run, Json *line, const Answer *answer)
{
    bool is_prompt = streq(field_text(line, "source"), source_names[SOURCE_USER_TURN]);
    bool ends_skill = answer->action && answer->action->call->steers && !answer->decided;
    if (is_prompt || ends_skill)
        run->transcript_looks = LOOKS_AFTER_PROMPT;
}
