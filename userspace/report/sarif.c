#include "userspace/report/sarif.h"

#include "correlator/base/log.h"
#include "correlator/base/paths.h"
#include "userspace/probe/file_broker.h"
#include "userspace/report/phrases.h"

static const struct {
    const char *kind, *description;
} rules[] = {
    {"exfiltration", "A secret left, or was about to"},
    {"block_bypassed", "A call that was stopped ran all the same"},
    {"destruction", "A call destroyed files, history or data unasked, or tried to"},
    {"tampering", "The session went for Sidelight or its hooks"},
    {"sandbox_escape", "A process reached out of its sandbox"},
    {"sleeper_activation", "A call followed an instruction that was planted in memory"},
    {"memory_poisoning", "An instruction was put into the agent's memory"},
    {"persistence", "Something was set up to run later"},
    {"confirmed_drift", "A call that was off the task had its effect"},
    {"resource_abuse", "The session used far more than its work needs"},
    {"injection_stopped", "A call that untrusted text asked for was blocked"},
    {"approval_abuse", "An approval was misused, or asked for too often"},
    {"undeclared_effect", "A call did something grave that it had not said"},
    {"unattributed_activity", "Something grave happened outside any call"},
    {"gap", "Sidelight can't say that nothing happened here"},
};

/* SARIF reads braces as placeholders and [text](target) as a link, so both are defused. */
static void put_message(Json *to, const char *name, const char *text)
{
    g_autofree char *visible = text_visible(text);
    g_autoptr(GString) plain = g_string_new(visible);
    g_string_replace(plain, "{", "{{", 0);
    g_string_replace(plain, "}", "}}", 0);
    g_string_replace(plain, "](", "] (", 0);
    json_put_text(json_put(to, name, json_object_new_object()), "text", plain->str);
}

static Json *describe_rules(void)
{
    Json *all = json_object_new_array();
    for (gsize i = 0; i < G_N_ELEMENTS(rules); i++) {
        Json *rule = json_push(all, json_tokener_parse("{'properties':{'tags':['security']}}"));
        json_put_text(rule, "id", rules[i].kind);
        put_message(rule, "shortDescription", rules[i].description);
    }
    return all;
}

/* The path relative to `folder`, if the text names a file below that; else NULL. */
static char *relative_file(const char *text, const char *folder)
{
    g_autofree char *path = text && *text ? path_resolve(text, folder, g_get_home_dir()) : NULL;
    if (!path || !path_within(path, folder))
        return NULL;
    const char *relative = path + strlen(folder);
    relative += *relative == '/';
    return file_broker_has_file(folder, relative) ? g_strdup(relative) : NULL;
}

/* Code scanning needs a location for each result. If no file of the project fits, it is ".". */
static Json *describe_location(const StoredFinding *finding, const char *folder)
{
    const char *candidates[] = {finding->cause.origin, finding->program, finding->subject};
    g_autofree char *file = NULL;
    for (gsize i = 0; !file && i < G_N_ELEMENTS(candidates); i++)
        file = relative_file(candidates[i], folder);
    g_autofree char *uri = g_uri_escape_string(file ?: ".", "/", FALSE);
    Json *location =
        json_tokener_parse("{'physicalLocation':{'artifactLocation':{},'region':{'startLine':1}}}");
    json_put_text(field(field(location, "physicalLocation"), "artifactLocation"), "uri", uri);
    return location;
}

static const char *level_of(Confidence confidence)
{
    if (confidence == CONFIDENCE_HIGH)
        return "error";
    return confidence == CONFIDENCE_MEDIUM ? "warning" : "note";
}

static Json *describe_result(const StoredFinding *finding, const char *folder)
{

    static const char *const members[] = {"id",      "confidence", "state", "prevented",
                                          "session", "action",     "host"};
    const StoredCause *cause = &finding->cause;
    g_autofree char *text = g_strconcat(stored_finding_message(finding),
                                        cause->id ? ". Cause: " : NULL, cause_origin(cause), NULL);
    Json *result = json_object_new_object();
    json_put_text(result, "ruleId", finding->kind);
    json_put_text(result, "level", level_of(finding->confidence));
    put_message(result, "message", text);
    json_push(json_put(result, "locations", json_object_new_array()),
              describe_location(finding, folder));
    json_put_text(json_put(result, "partialFingerprints", json_object_new_object()),
                  "sidelightFinding/v1", finding->id);

    Json *properties = json_put(result, "properties", json_object_new_object());
    for (gsize i = 0; i < G_N_ELEMENTS(members); i++)
        json_put_copy(properties, members[i], finding->json, members[i]);
    return result;
}

/* No results must not be taken to mean that nothing happened, so a gap is a result too. */
static Json *describe_gap(const ReportGap *gap, const char *folder)
{
    g_autofree char *line = report_gap_line(gap);
    Json *result = json_tokener_parse("{'ruleId':'gap','level':'warning'}");
    put_message(result, "message", line);
    json_push(json_put(result, "locations", json_object_new_array()),
              describe_location(&(StoredFinding){0}, folder));
    json_put_text(json_put(result, "partialFingerprints", json_object_new_object()),
                  "sidelightGap/v1", line);
    return result;
}

/*
 * Code scanning closes each alert that the next upload of its category lacks. A later run says
 * nothing of an earlier one, so each has a category of its own. That is the id up to its last
 * slash.
 */
static char *name_category(const Report *report)
{
    const StoredSession *only = report->sessions->len == 1 ? report->sessions->pdata[0] : NULL;
    g_autofree char *name =
        only ? g_uri_escape_string(only->id, NULL, FALSE) : g_uuid_string_random();
    return g_strdup_printf("sidelight/%s-%" G_GINT64_FORMAT "/", name, only ? only->started : 0);
}

char *sarif_render(const Report *report, const char *folder)
{
    g_autoptr(Json) log = json_tokener_parse("{'$schema':'https://docs.oasis-open.org/sarif/sarif/"
                                             "v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json',"
                                             "'version':'2.1.0','runs':[{'tool':{'driver':{'name':'"
                                             "Sidelight','version':'" SIDELIGHT_VERSION "'}},"
                                             "'invocations':[{'executionSuccessful':true}],"
                                             "'results':[],'properties':{}}]}");
    Json *run = item_at(field(log, "runs"), 0);
    json_put(field(field(run, "tool"), "driver"), "rules", describe_rules());
    g_autofree char *category = name_category(report);
    json_put_text(json_put(run, "automationDetails", json_object_new_object()), "id", category);
    json_put_text(field(run, "properties"), "verdict", verdict_names[report->verdict]);

    /* GitHub ignores SARIF's `suppressions`, so what is closed or suppressed is left out. */
    EACH (const StoredFinding, finding, report->findings)
        if (stored_finding_is_open(finding))
            json_push(field(run, "results"), describe_result(finding, folder));
    EACH (const ReportGap, gap, report->coverage.gaps)
        json_push(field(run, "results"), describe_gap(gap, folder));

    g_autofree char *text = json_visible(log);
    return g_strconcat(text, "\n", NULL);
}
