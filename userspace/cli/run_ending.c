#include "userspace/cli/run_ending.h"

#include <errno.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/launch/descriptors.h"
#include "userspace/monitor/monitor.h"
#include "userspace/monitor/privileges.h"
#include "userspace/report/report.h"

static bool end_watch(Client *daemon, const char *request_name, const WatchedRun *watched,
                      GError **error)
{
    Json *request = client_request_new(request_name);
    json_put_int(request, "run", watched->run);
    json_put_int(request, "tree", watched->tree);
    g_autoptr(Json) reply = client_ask(daemon, request, error);
    return reply != NULL;
}

/*
 * It connects before it gives up root, because the daemon goes by who the caller was when it
 * connected.
 */
static bool sum_up(const RunEnding *self, GError **error)
{
    g_autoptr(Account) worker = account_of_worker();
    g_autoptr(Client) daemon = client_new(self->watched.socket, error);
    g_autoptr(Store) store = daemon ? store_open_remote(self->watched.socket, error) : NULL;
    bool is_root = geteuid() == 0;
    if (!store || (is_root && !privileges_give_up(worker, NULL, error)))
        return false;

    /* Without root, what the command leaves running is not killed, so its watch is only flushed. */
    if (!end_watch(daemon, is_root ? "unwatch" : "flush", &self->watched, error)) {
        g_prefix_error(error, "the record of this run is incomplete: ");
        return false;
    }

    g_autoptr(Selection) selection = selection_of_run(store, self->watched.run, error);
    g_autoptr(Report) report = selection ? report_build(selection, error) : NULL;
    if (!report)
        return false;
    report_summarise(report, self->store);
    return !self->fail_on || !report_fails(report, self->fail_on, self->allowed_gaps);
}

static _Noreturn void become_reporter(const RunEnding *self)
{
    if (self->sensor)
        sensor_unmap(self->sensor);
    descriptors_close_all_but(NULL, 0);

    GError *error = NULL;
    bool passed = sum_up(self, &error);
    if (error)
        log_message("%s", error->message);
    _exit(passed ? EXIT_DONE : EXIT_CHECK_FAILED);
}

bool run_ending_conclude(const RunEnding *self)
{
    pid_t pid = fork();
    if (pid == 0)
        become_reporter(self);
    int pidfd = pid < 0 ? -1 : pidfd_open(pid, 0);
    if (pidfd < 0) {
        log_message("can't sum up the run: %s", g_strerror(errno));
        return !self->fail_on;
    }

    monitor_serve_until_readable(pidfd);
    close(pidfd);
    int status = -1;
    waitpid(pid, &status, 0);
    return !self->fail_on || status == 0;
}
