#include "userspace/inputs/surroundings.h"

#include "correlator/process/peer_auth.h"
#include "userspace/harness/transcript.h"

/* A harness writes its transcript a little late, so one look may be too early. */
#define LOOKS_AFTER_PROMPT 2
#define RECEIVED_MAX 65536
#define RECENT_ACTIONS 16

typedef struct {
    GHashTable *received;   /* the session and id of each unhooked input that has been taken */
    guint transcript_looks; /* how many more calls are to look at the transcript */
} TranscriptProgress;

static TranscriptProgress *state_of(const Run *run)
{
    return run_state(run, &surroundings_part);
}

static void init_state(void *state, const Run *run)
{
    TranscriptProgress *self = state;
    self->received = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static void clear_state(void *state)
{
    TranscriptProgress *self = state;
    g_hash_table_unref(self->received);
}

static FileList *read_files(void *data, const char *path, const char *pattern, gsize tail)
{
    const Run *run = data;
    if (strlen(path) >= PATH_MAX || strlen(pattern ?: "") >= PATH_MAX)
        return NULL;

    MonitorRequest request = {REQUEST_HARNESS_FILES, .harness_files = {run_owner(run), tail}};
    REQUEST_SET_TEXT(request.harness_files.path, path);
    REQUEST_SET_TEXT(request.harness_files.pattern, pattern);
    FileList *found = run_probe_files(run, &request);
    if (found && found->cut)
        run_note_gap(run, GAP_LIMIT, "the harness has more skills or commands than are looked at");
    return found;
}

static bool claim(void *data, const char *session, const char *key)
{
    GHashTable *received = state_of(data)->received;
    if (g_hash_table_size(received) == RECEIVED_MAX)
        g_hash_table_remove_all(received);
    return g_hash_table_add(received, g_strjoin(" ", session, key, NULL));
}

static bool awaits_result(const Action *action)
{
    return !action->answered && !action_was_denied(action);
}

static bool is_new(void *data, Json *line)
{
    Run *run = data;
    const Session *session = run_session(run, field_text(line, "session"));
    if (!session)
        return false;
    if (!field_flag(line, UNHOOKED)) {
        const Action *action = session_action(session, field_text(line, "action"));
        return action && awaits_result(action);
    }

    return claim(run, session_id(session), field_text(line, "id"));
}

static const char *running_command(void *data, const char *id)
{
    const Session *session = run_session(data, id);
    const GPtrArray *actions = session ? session_actions(session) : NULL;
    for (guint back = 1; actions && back <= MIN(actions->len, RECENT_ACTIONS); back++) {
        const Action *action = actions->pdata[actions->len - back];
        if (action->call->command && awaits_result(action))
            return action->id;
    }
    return NULL;
}

static bool transcript_is_due(void *data)
{
    Run *run = data;
    if (state_of(run)->transcript_looks == 0)
        return false;
    state_of(run)->transcript_looks--;
    return true;
}

Surroundings surroundings_of(Run *run)
{
    return (Surroundings){run, read_files, is_new, transcript_is_due, claim, running_command};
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
        state_of(run)->transcript_looks = LOOKS_AFTER_PROMPT;
}

const RunPart surroundings_part = {sizeof(TranscriptProgress), init_state, clear_state};
