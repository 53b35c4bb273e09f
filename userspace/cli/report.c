#include "userspace/report/report.h"
#include "userspace/cli/cli.h"

static struct {
    char *fail_on;
    char **allowed_gaps;
    gboolean all;
} options;

static int run(const Call *call, GError **error)
{
    if (!check_choice("fail-on", options.fail_on, fail_levels, error))
        return EXIT_BAD_INPUT;
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Selection) selection = store ? selection_find(store, call->words[0], error) : NULL;
    g_autoptr(Json) report = selection ? report_build(selection, error) : NULL;
    if (!report)
        return EXIT_BAD_INPUT;
    if (call->json)
        show_json(report);
    else
        report_show(report, options.all);
    return options.fail_on && report_fails(report, options.fail_on, options.allowed_gaps)
               ? EXIT_CHECK_FAILED
               : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    FLAG_OPTION("all", &options.all, "Show findings of low confidence too"),
    TEXT_OPTION("fail-on", &options.fail_on, "LEVEL",
                "Exit with 1 from high, medium or degraded on"),
    LIST_OPTION("allow-gap", &options.allowed_gaps, "NAME", "Don't fail on this gap"),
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
