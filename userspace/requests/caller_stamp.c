#include "userspace/requests/caller_stamp.h"

#include "userspace/inputs/harness_version.h"
#include "userspace/inputs/memory_tracker.h"
#include "userspace/inputs/project_places.h"
#include "userspace/watch/secret_survey.h"

/* What the monitor finds in the caller's environment. Both members are empty if that fails. */
static EnvironmentInfo ask_for_environment(const Run *run, pid_t caller)
{
    EnvironmentInfo info = {0};
    MonitorRequest request = {REQUEST_ENVIRONMENT, .member = {run_tree(run), caller}};
    monitor_ask(run_worker(run)->monitor, &request, &info, sizeof info, NULL);
    return info;
}

/* Adds what only a session's first line needs. `notes` then points into `environment`. */
static void note_environment(Run *run, const EnvironmentInfo *environment, CallerNotes *notes)
{
    notes->environment_has_credential = environment->has_credential;

    /* A wrapper may have given the run's first harness another home. */
    bool has_other_home = *environment->home && !streq(environment->home, run_context(run)->home);
    if (has_other_home && !session_was_reported(run_first_session(run))) {
        notes->home = environment->home;
        secret_survey_take_home(run, environment->home, (pid_t)notes->pid);
    } else if (environment->has_credential) {
        secret_survey_take_environment(run, (pid_t)notes->pid);
    }
}

bool caller_stamp(const Incoming *incoming, const char *harness, bool observes, Run *run,
                  Json *line)
{
    g_autofree char *known = memory_tracker_text_for(run, line);
    CallerNotes notes = {incoming->peer->pid,
                         connection_accepted(incoming->connection) + run_clock_offset(run),
                         observes, known};
    EnvironmentInfo environment;
    g_autofree char *agent = NULL;
    g_autofree char *version = NULL;
    if (!run_session(run, field_text(line, "session"))) {
        agent = g_strconcat(harness, ":", run_context(run)->user, NULL);
        notes.agent = agent;
        version = harness_version_find(run, incoming->peer->pid);
        notes.version = version;
        environment = ask_for_environment(run, incoming->peer->pid);
        note_environment(run, &environment, &notes);
    }
    stamp_put_caller(line, &notes);

    /* Order is by the kernel's clock, so a caller's own time is not used. */
    json_put_time(line, "ts", run_now(run));
    return notes.home != NULL;
}

/* The monitor keeps its own record of the home, and reads the new one from the caller itself. */
static void follow_home(const Run *run, pid_t caller)
{
    g_autoptr(GError) failure = NULL;
    MonitorRequest request = {REQUEST_FOLLOW_HOME, .follow_home = {run_owner(run), caller}};
    if (!monitor_tell(run_worker(run)->monitor, &request, &failure))
        run_note_gap(run, GAP_PROBE, failure->message);
}

void caller_stamp_follow(Run *run, pid_t caller, Json *line, bool moves_home)
{
    const char *cwd = field_text(line, "cwd") ?: run_context(run)->cwd;
    if (moves_home)
        follow_home(run, caller);
    if (moves_home || !streq(cwd, run_context(run)->cwd))
        project_places_follow(run, cwd);
}
