#include "userspace/report/report.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "correlator/policy/finding_names.h"
#include "userspace/cli/filter.h"
#include "userspace/export/fleet.h"
#include "userspace/probe/account.h"
#include "userspace/report/page.h"

static Filter filter;

static struct {
    char *fail_on, *html, *nats;
    char **allowed_gaps;
    gboolean all;
    NatsAccess access;
    int silent_after;
} options = {.silent_after = 300};

static bool write_page(const Selection *selection, Json *report, GError **error)
{
    g_autofree char *page = page_render(selection, report, error);
    if (page && streq(options.html, "-"))
        return fputs(page, stdout) >= 0;
    /* Under sudo, the page is for the user who asked. */
    g_autoptr(Account) reader = page ? account_find(NULL, error) : NULL;
    bool written = reader && g_file_set_contents_full(options.html, page, -1,
                                                      G_FILE_SET_CONTENTS_CONSISTENT, 0600, error);
    if (written && geteuid() == 0 && lchown(options.html, reader->uid, reader->gid) < 0)
        log_message("%s stays root's: %s", options.html, g_strerror(errno));
    return written;
}

static int run(const Call *call, GError **error)
{
    if (!check_choice("fail-on", options.fail_on, fail_levels, error) ||
        !filter_prepare(&filter, FINDING_KIND_NAMES, error) ||
        (options.nats && (options.html || call->count) &&
         !fail(error, "--nats reports on the fleet, with no session and no page")))
        return EXIT_BAD_INPUT;
    g_autoptr(Store) store = options.nats ? NULL : call_store(call, false, error);
    g_autoptr(Selection) selection = filter_select(&filter, store, call->words[0], error);
    g_autoptr(Json) report = NULL;
    if (options.nats)
        report = fleet_report(options.nats, &options.access, options.silent_after * SECOND, error);
    else if (selection)
        report = report_build(selection, error);
    if (!report)
        return EXIT_BAD_INPUT;
    filter_report(&filter, report);
    if (options.html && !write_page(selection, report, error))
        return EXIT_BAD_INPUT;
    if (call->json)
        show_json(report);
    else if (!options.html)
        (options.nats ? fleet_show : report_show)(report, options.all);
    return options.fail_on && report_fails(report, options.fail_on, options.allowed_gaps)
               ? EXIT_CHECK_FAILED
               : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("all", &options.all, "Show findings of low confidence too"),
    TEXT_OPTION("fail-on", &options.fail_on, "LEVEL",
                "Exit with 1 from high, medium or degraded on"),
    LIST_OPTION("allow-gap", &options.allowed_gaps, "NAME", "Don't fail on this gap"),
    TEXT_OPTION("html", &options.html, "FILE",
                "Write the report as one page, or print that with -"),
    FILTER_OPTIONS(filter, "finding"),
    TEXT_OPTION("nats", &options.nats, "URLS", "Report on the fleet that exports to this cluster"),
    NUMBER_OPTION("silent-after", &options.silent_after, "SECONDS",
                  "When a host of the fleet counts as silent (300)"),
    NATS_OPTIONS(options.access),
    {0},
};

const Command command_report = {
    "report",
    "[SESSION]",
    "Show a session's verdict and findings.\n"
    "The start of an id is enough. With none, it is the latest run.",
    "sudo sidelight report 7f3a --fail-on high",
    TAKES_STORE | TAKES_JSON,
    0,
    1,
    entries,
    run,
};
