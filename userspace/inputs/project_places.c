#include "userspace/inputs/project_places.h"

void project_places_follow(Run *run, const char *cwd)
{
    if (!cwd || *cwd != '/' || strlen(cwd) >= PATH_MAX)
        return;

    MonitorRequest request = {REQUEST_PROJECT, .workspace = {run_owner(run)}};
    REQUEST_SET_TEXT(request.workspace.path, cwd);
    g_autoptr(Json) reply = run_probe_json(run, &request);
    if (!reply)
        return;

    /* Any snapshot names the run's owner and its first workspace. Both are to stay as they are. */
    HostSnapshot snapshot = {0};
    members_read(host_snapshot_members, reply, &snapshot);
    snapshot.uid = run_context(run)->uid;
    snapshot.cwd = session_objective(run_first_session(run))->workspace;
    recorder_take_fact(run_recorder(run), &(LogEvent){LOG_OWNER, run_now(run), .owner = snapshot});
}
