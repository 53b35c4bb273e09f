#include "userspace/report/report.h"

#include <stdio.h>

#include "correlator/policy/finding_names.h"
#include "userspace/cli/filter.h"
#include "userspace/fleet/fleet.h"
#include "userspace/probe/account.h"
#include "userspace/probe/file_broker.h"
#include "userspace/report/markdown.h"
#include "userspace/report/page/page.h"
#include "userspace/report/sarif.h"

static Filter filter;
static char *project_folder; /* SARIF names files relative to this */

static struct {
    char *fail_on, *html, *sarif, *markdown, *nats, *expect, *expect_policy;
    char **allowed_gaps;
    gboolean all;
    NatsAccess access;
    int silent_after;
} options = {.silent_after = 300};

/* Takes over `text`, which is NULL if rendering it has failed. */
static bool write_out(const char *path, char *text, GError **error)
{
    g_autofree char *own = text;
    if (!own)
        return false;
    return streq(path, "-") ? fputs(own, stdout) >= 0 : file_broker_replace(path, own, error);
}

/* Under sudo, the file is given to the user who asked for it. */
static bool allow_output(const Call *call, const char *path, GError **error)
{
    if (!path || streq(path, "-"))
        return true;

    g_autoptr(Account) reader = account_find(NULL, error);
    if (reader)
        file_broker_allow((FileGrant){path, FILE_REPLACE, 0600, .has_owner = call->uid == 0,
                                      .uid = reader->uid, .gid = reader->gid});
    return reader != NULL;
}

/* `selection` is NULL for a fleet. */
static bool write_files(const Selection *selection, const Report *report, GError **error)
{

    if (options.sarif && !write_out(options.sarif, sarif_render(report, project_folder), error))
        return false;
    if (options.markdown && !write_out(options.markdown, markdown_render(report), error))
        return false;
    return !options.html || write_out(options.html, page_render(selection, report, error), error);
}

static bool check_options(const Call *call, GError **error)
{
    if (call->json + streq(options.html, "-") + streq(options.sarif, "-") +
            streq(options.markdown, "-") >
        1)
        return fail(error, "only one form of the report can be printed; give the others a file");
    if ((options.expect || options.expect_policy) && !options.nats)
        return fail(error, "--expect and --expect-policy are for a fleet's report, with --nats");
    return check_choice("fail-on", options.fail_on, FAIL_LEVELS, error) &&
           filter_prepare(&filter, FINDING_KIND_NAMES, error);
}

static bool prepare(Call *call, GError **error)
{
    if (!check_options(call, error))
        return false;
    if (options.nats)
        call->store_use = STORE_UNUSED;
    nats_access_prepare(&options.access);
    file_broker_allow((FileGrant){options.expect, FILE_READ});

    project_folder = options.sarif ? g_get_current_dir() : NULL;
    file_broker_allow((FileGrant){project_folder, FILE_LOOK_BELOW});
    return allow_output(call, options.sarif, error) &&
           allow_output(call, options.markdown, error) && allow_output(call, options.html, error);
}

/* Either `selection` or `fleet` is NULL. */
static int present(const Call *call, Report *report, const Selection *selection,
                   const FleetReport *fleet, GError **error)
{

    filter_report(&filter, report);
    if (!write_files(selection, report, error))
        return EXIT_BAD_INPUT;
    bool has_file = options.html || options.sarif || options.markdown;
    if (call->json) {
        g_autoptr(Json) object = fleet ? fleet_report_to_json(fleet) : report_to_json(report);
        show_json(object);
    } else if (!has_file && fleet) {
        fleet_report_show(fleet, options.all);
    } else if (!has_file) {
        report_show(report, options.all);
    }

    bool fails = options.fail_on && report_fails(report, options.fail_on, options.allowed_gaps);
    return fails ? EXIT_CHECK_FAILED : EXIT_DONE;
}

static int report_on_fleet(const Call *call, GError **error)
{
    g_autoptr(GString) list = options.expect ? file_broker_read(options.expect, error) : NULL;
    g_autoptr(GPtrArray) hosts =
        list ? expectations_read_hosts(list->str, options.expect, error) : NULL;
    if (options.expect && !hosts)
        return EXIT_BAD_INPUT;

    Expectations expected = {options.silent_after * SECOND, hosts, options.expect_policy,
                             options.allowed_gaps, filter.from};
    FleetScope scope = {call->words[0], filter.agent, filter.from, filter.to};
    g_autoptr(FleetReport) fleet =
        fleet_report_new(options.nats, &options.access, &scope, &expected, error);
    return fleet ? present(call, fleet->report, NULL, fleet, error) : EXIT_BAD_INPUT;
}

static int run(const Call *call, GError **error)
{
    if (options.nats)
        return report_on_fleet(call, error);

    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Selection) selection = filter_select(&filter, store, call->words[0], error);
    g_autoptr(Report) report = selection ? report_build(selection, error) : NULL;
    return report ? present(call, report, selection, NULL, error) : EXIT_BAD_INPUT;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("all", &options.all, "Show findings of low confidence too"),
    TEXT_OPTION("fail-on", &options.fail_on, "LEVEL",
                "Exit with 1 for an open finding that is high, or medium too, or for degraded also "
                "for a gap"),
    LIST_OPTION("allow-gap", &options.allowed_gaps, "NAME", "Don't fail on this gap"),
    TEXT_OPTION("html", &options.html, "FILE",
                "Write the report as one page, or print that with -"),
    TEXT_OPTION("sarif", &options.sarif, "FILE", "Likewise as SARIF, for code scanning"),
    TEXT_OPTION("markdown", &options.markdown, "FILE", "Likewise as Markdown, for a job's summary"),
    FILTER_OPTIONS(filter, "finding"),
    TEXT_OPTION("nats", &options.nats, "URLS", "Report on the fleet that exports to this cluster"),
    TEXT_OPTION("expect", &options.expect, "FILE",
                "The fleet's hosts, one on each line; a missing one is a gap"),
    TEXT_OPTION("expect-policy", &options.expect_policy, "HASH",
                "The hash that `policy check` prints; another on a host is a gap"),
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
    prepare,
};
