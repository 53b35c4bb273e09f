#include "tests/unit/story.h"

#include <sys/stat.h>

#define BEGINNING (1800000000 * SECOND)

static void on_kernel(void *data, const KernelEvent *event, const Join *join)
{
    g_autofree char *text =
        g_strdup_printf("%s %s", join->action ? join->action->id : "-", join_names[join->kind]);
    if (event->path)
        json_put_text(((Story *)data)->joins, event->path, text);
}

static void on_finding(void *data, const FindingUpdate *update)
{
    Json *finding = update->description;
    json_put(((Story *)data)->findings, field_text(finding, "id"), json_object_get(finding));
}

static void on_gap(void *data, const Session *session, Gap gap)
{
    g_string_append_printf(((Story *)data)->gaps, "%s;", gap_names[gap.kind]);
}

Story *story_new(const char *policy, const char *run)
{
    Story *self = g_new(Story, 1);
    *self = (Story){lexicon_new(), policy_new(policy, "test", NULL), .now = BEGINNING};
    assert_non_null(self->policy);
    self->findings = json_object_new_object();
    self->joins = json_object_new_object();
    self->gaps = g_string_new(NULL);
    self->correlator = correlator_new(self->lexicon, self->policy, true,
                                      (Sink){self, NULL, on_kernel, on_finding, on_gap});
    story_line(self, json("{'event':'run','uid':1000,'home':'/home/dev',%s}", run));
    return self;
}

Story *story_watched(const char *policy, const char *run)
{
    g_autofree char *members = g_strconcat("'backend':'lsm','cwd':'/home/dev/project',", run, NULL);
    Story *self = story_new(policy, members);
    self->steps = HARNESS_PID - 1;
    self->reporter = story_spawn(self, 0, "/usr/bin/node harness.js");
    story_line(self, json("{'event':'start','cwd':'/home/dev/project'}"));
    return self;
}

void story_free(Story *self)
{
    correlator_free(self->correlator);
    policy_unref(self->policy);
    lexicon_free(self->lexicon);
    json_object_put(self->decision);
    json_object_put(self->findings);
    json_object_put(self->joins);
    g_string_free(self->gaps, TRUE);
    g_free(self);
}

const char *story_line(Story *self, Json *line)
{
    G_GNUC_UNUSED g_autoptr(Json) taken = line;
    g_autofree char *id = g_strdup_printf("in%u", ++self->steps);
    json_put_time(line, "ts", self->now += SECOND);
    if (!field(line, "session"))
        json_put_text(line, "session", "s");
    if (!field(line, "id"))
        json_put_text(line, "id", id);
    Json *stamp = json_put(line, STAMP, json("{'pid':%u,'seq':%u}", self->reporter, self->steps));
    json_put_time(stamp, "connected", self->now);
    LogEvent event = log_event_read(line);
    g_auto(Answer) answer = correlator_take_line(self->correlator, &event);
    self->refusal = answer.refusal;
    if (!answer.decided)
        return "";
    json_object_put(self->decision);
    self->decision = line_decision_describe(&answer.decision);
    return field_text(self->decision, "decision");
}

static void add_input(Story *self, const char *source, const char *text, const char *action)
{
    Json *line = json("{'event':'input','source':'%s'}", source);
    json_put_text(line, "text", text);
    json_put_text(line, "action", action);
    story_line(self, line);
}

void story_input(Story *self, const char *source, const char *text)
{
    add_input(self, source, text, NULL);
}

void story_user(Story *self, const char *text)
{
    add_input(self, "user_turn", text, NULL);
}

void story_result(Story *self, const char *text)
{
    add_input(self, "tool_output", text, self->action);
}

static const char *add_action(Story *self, const char *tool, Json *arguments)
{
    const Session *session = correlator_session(self->correlator, "s");
    g_snprintf(self->action, sizeof self->action, "a%u",
               session ? session_actions(session)->len + 1 : 1);
    Json *line = json("{'event':'action','id':'%s','tool':'%s'}", self->action, tool);
    json_put(line, "args", arguments);
    return story_line(self, line);
}

const char *story_call(Story *self, const char *tool, const char *arguments)
{
    return add_action(self, tool, json("{%s}", arguments));
}

const char *story_bash(Story *self, const char *command)
{
    Json *arguments = json_object_new_object();
    json_put_text(arguments, "command", command);
    const char *decision = add_action(self, "Bash", arguments);
    g_autofree char *quoted = g_shell_quote(command);
    g_autofree char *line = g_strconcat("/usr/bin/bash -c ", quoted, NULL);
    if (self->reporter)
        self->shell = story_spawn(self, self->reporter, line);
    return decision;
}

void story_kernel(Story *self, Json *line)
{
    G_GNUC_UNUSED g_autoptr(Json) taken = line;
    g_autoptr(KernelEvent) event = kernel_event_read(line);
    event->time = self->now += 1000;
    event->seq = ++self->steps;
    correlator_take_kernel(self->correlator, event);
}

guint32 story_spawn(Story *self, guint32 parent, const char *command_line)
{
    guint32 pid = self->steps + 1;
    g_auto(GStrv) argv = NULL;
    assert_true(g_shell_parse_argv(command_line, NULL, &argv, NULL));
    story_kernel(self, json("{'kind':'fork','pid':%u,'parent':%u}", pid, parent));
    Json *exec = json("{'kind':'exec','pid':%u,'path':'%s','mode':%d,'argv':[]}", pid, argv[0],
                      S_IFREG | 0755);
    json_put_int(exec, "uid", 1000);
    for (char **word = argv; *word; word++)
        json_push(field(exec, "argv"), json_object_new_string(*word));
    /* Outside /usr, a program counts as one that the session wrote. */
    if (!g_str_has_prefix(argv[0], "/usr/")) {
        json_put_int(exec, "owner", 1000);
        json_put_int(exec, "changed", self->now);
    }
    story_kernel(self, exec);
    return pid;
}

void story_open(Story *self, guint32 pid, const char *access, const char *path)
{
    story_kernel(
        self,
        json("{'kind':'open','pid':%u,'access':'%s','path':'%s','inode':%u,'mode':%d,'owner':%d}",
             pid, access, path, g_str_hash(path), S_IFREG,
             g_str_has_prefix(path, "/usr/") ? 0 : 1000));
}

void story_send(Story *self, guint32 pid, const char *address)
{
    story_kernel(
        self, json("{'kind':'send','pid':%u,'address':'%s','port':443,'protocol':'tcp','bytes':9}",
                   pid, address));
}

char *story_findings(Story *self)
{
    correlator_flush(self->correlator, G_MAXINT64);
    GString *text = g_string_new(NULL);
    json_object_object_foreach (self->findings, id, finding)
        if (id && !field(finding, "merged_into"))
            g_string_append_printf(text, "%s%s %s %s", text->len ? "; " : "",
                                   field_text(finding, "kind"), field_text(finding, "confidence"),
                                   field_text(finding, "action") ?: "-");
    return g_string_free(text, FALSE);
}
