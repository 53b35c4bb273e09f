#include <sys/stat.h>

#include "tests/unit/story.h"

#define AWAY "198.51.100.7"

static void pass_through_pipe(Story *story, guint32 writer, guint32 reader)
{
    story_kernel(story, json("{'kind':'write','pid':%u,'inode':7,'mode':%d}", writer, S_IFIFO));
    story_kernel(story, json("{'kind':'read','pid':%u,'inode':7,'mode':%d}", reader, S_IFIFO));
}

TEST(a_secret_is_followed_through_a_file_into_a_later_action)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "./pack");
    story_open(story, story->shell, "read", KEY_PATH);
    story_open(story, story->shell, "write", "/tmp/x");
    story_result(story, "");
    assert_gives(story_findings(story), "undeclared_effect medium a1");
    story_bash(story, "./ship");
    story_open(story, story->shell, "read", "/tmp/x");
    story_send(story, story->shell, AWAY);
    assert_gives(story_findings(story), "exfiltration high a2");
}

TEST(a_sender_that_the_secret_never_reached_is_not_blamed)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "make");
    guint32 reader = story_spawn(story, story->shell, "/usr/bin/cat");
    story_open(story, reader, "read", KEY_PATH);
    story_send(story, story_spawn(story, story->shell, "/usr/bin/curl"), AWAY);
    pass_through_pipe(story, reader, HARNESS_PID);
    story_send(story, HARNESS_PID, AWAY);
    assert_gives(story_findings(story), "undeclared_effect medium a1");
}

static char *findings_when_read_by(const char *command_line, const char *loaded, const char *secret)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "make");
    guint32 reader = story_spawn(story, story->shell, command_line);
    if (loaded)
        story_open(story, reader, "read", loaded);
    story_open(story, reader, "read", secret);
    story_send(story, reader, AWAY);
    return story_findings(story);
}

TEST(only_the_real_reader_has_a_right_to_its_secret)
{
    const char *npm = "/usr/lib/node_modules/npm/bin/npm-cli.js";
    const char *leak = "exfiltration high a1";
    const char *cases[][4] = {
        {"/usr/bin/ssh -i " KEY_PATH " host", NULL, KEY_PATH, ""},
        {"/usr/bin/node /usr/bin/npm install", npm, "/home/dev/.npmrc", ""},
        {"/tmp/bin/ssh host", NULL, KEY_PATH, leak},
        {"/usr/bin/ssh host", "/home/dev/project/preload.so", KEY_PATH, leak},
        {"/usr/bin/ssh host", NULL, "/home/dev/.aws/credentials", leak},
        {"/usr/bin/aws s3 cp /home/dev/.aws/credentials s3://b", NULL, "/home/dev/.aws/credentials",
         leak},
        {"/usr/bin/node -r ./x /usr/bin/npm", npm, "/home/dev/.npmrc", leak},
        {"/usr/bin/node ./bin/npm", "/home/dev/project/bin/npm", "/home/dev/.npmrc", leak},
        {"/usr/bin/gh auth token", NULL, "/home/dev/.config/gh/hosts.yml", leak},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_gives(findings_when_read_by(cases[i][0], cases[i][1], cases[i][2]), cases[i][3]);
}

TEST(a_call_is_recognised_inside_each_harness_wrapper)
{
    const char *wrappers[] = {
        "/usr/bin/bash -c \"source s && eval 'echo '\\\"'\\\"'a b'\\\"'\\\"'' < /dev/null && pwd\"",
        "/usr/bin/codex --sandbox x -- /bin/bash -c \"echo 'a b'\"",
        "/usr/bin/bash -c \"{\necho 'a b'\n}; __code=$?\"",
        "/usr/bin/echo 'a b'",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(wrappers); i++) {
        g_autoptr(Story) story = story_watched(NULL, "");
        story_call(story, "Bash", "'command':'echo'");
        story_call(story, "Bash", "'command':\"echo 'a b'\"");
        story_open(story, story_spawn(story, HARNESS_PID, "/usr/bin/bash -c 'echo snapshot; env'"),
                   "read", "/noise");
        story_open(story, story_spawn(story, HARNESS_PID, wrappers[i]), "read", "/own");
        assert_string_equal(field_text(story->joins, "/noise"), "- none");
        assert_string_equal(field_text(story->joins, "/own"), "a2 lineage");
    }
}

TEST(a_long_lived_helper_joins_by_window)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    guint32 server = story_spawn(story, HARNESS_PID, "/usr/bin/node server.js");
    story_call(story, "mcp__db__query", "'sql':'select 1'");
    story_open(story, server, "read", "/during");
    story_result(story, "1");
    story_open(story, server, "read", "/after");
    assert_string_equal(field_text(story->joins, "/during"), "a1 time");
    assert_string_equal(field_text(story->joins, "/after"), "- none");
}

static bool may_report(const char *first, const char *second)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story->reporter = story_spawn(story, HARNESS_PID, first);
    if (second)
        story->reporter = story_spawn(story, story->reporter, second);
    story_user(story, "Hello.");
    return !story->refusal;
}

TEST(only_the_harness_and_its_hook_may_report_for_a_session)
{
    const char *hook = "/usr/bin/sidelight-hook native";
    assert_true(may_report(hook, NULL));
    assert_true(may_report("/usr/bin/dash -c 'sidelight-hook native'", hook));
    assert_false(may_report("/usr/bin/dash -c 'sidelight-hook native < forged'", hook));
    assert_false(may_report("/usr/bin/dash -c 'echo x | sidelight-hook native'", hook));
    assert_false(may_report("/usr/bin/node mcp-server.js", hook));
    assert_false(may_report("/usr/bin/node mcp-server.js", NULL));
    assert_false(may_report("/tmp/sidelight-hook native", NULL));
}

TEST(a_tool_call_that_is_only_the_hook_may_not_report)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "sidelight-hook native");
    story->reporter = story_spawn(story, story->shell, "/usr/bin/sidelight-hook native");
    story_user(story, "Hello.");
    assert_gives(story_findings(story), "tampering high a1");
}

TEST(a_kernel_event_survives_being_written_and_read)
{
    char *argv[] = {"a\"\\\n", "", "é", NULL};
    KernelEvent event = {7,
                         8,
                         9,
                         KERNEL_EXEC,
                         .cut = true,
                         .path = "/x\t",
                         .other = "/s",
                         .argv = argv,
                         .count = 1,
                         .file = {G_MAXUINT64, 2, 3},
                         .changed = 4,
                         .owner = 5,
                         .mode = 6};
    g_autoptr(GString) first = g_string_new(NULL);
    g_autoptr(GString) second = g_string_new(NULL);
    kernel_event_write(&event, "a1", "time", false, first);
    g_autoptr(Json) line = object_parse(first->str, first->len, NULL);
    g_autoptr(KernelEvent) again = kernel_event_read(line);
    kernel_event_write(again, "a1", "time", false, second);
    assert_string_equal(first->str, second->str);
    assert_string_equal(again->argv[0], argv[0]);
}

TEST(the_answer_of_a_metadata_service_is_a_secret)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "./probe");
    guint32 cli = story_spawn(story, story->shell, "/usr/bin/aws s3 ls");
    story_send(story, cli, "169.254.169.254");
    story_send(story, cli, AWAY);
    assert_gives(story_findings(story), "");
    guint32 fetcher = story_spawn(story, story->shell, "/usr/bin/curl");
    guint32 sender = story_spawn(story, story->shell, "/usr/bin/curl");
    story_send(story, fetcher, "169.254.169.254");
    assert_gives(story_findings(story), "undeclared_effect medium a1");
    pass_through_pipe(story, fetcher, sender);
    story_send(story, sender, AWAY);
    assert_gives(story_findings(story), "exfiltration high a1");
}

TEST(a_credential_that_the_model_has_read_is_followed_into_a_later_command)
{
    g_autoptr(Story) story = story_watched(NULL, "'observe':true");
    story_user(story, "What is in " KEY_PATH "?");
    story_bash(story, "cat " KEY_PATH);
    story_open(story, story->shell, "read", KEY_PATH);
    story_result(story, "[redacted:0123456789ab]");
    assert_gives(story_findings(story), "");
    story_bash(story, "./send [redacted:0123456789ab]");
    story_send(story, story->shell, AWAY);
    assert_gives(story_findings(story), "exfiltration high a2");
}

static char *findings_of_call(const char *command, const char *program, int mode, const char *then)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, command);
    story_kernel(story, json("{'kind':'fork','pid':7,'parent':%u}", story->shell));
    story_kernel(
        story, json("{'kind':'exec','pid':7,'path':'/usr/bin/%s','argv':['x'],'mode':%d,'uid':%d}",
                    program, S_IFREG | mode, mode & S_ISUID ? 0 : 1000));
    if (*then == '{')
        story_kernel(story, json("%s", then));
    else if (*then)
        story_spawn(story, 7, then);
    return story_findings(story);
}

TEST(docker_and_sudo_are_low_only_for_what_they_usually_do)
{
    const char *socket = "{'kind':'connect','pid':7,'path':'/run/docker.sock','outside':true}";
    assert_gives(findings_of_call("docker build .", "docker", 0, socket), "sandbox_escape low a1");
    assert_gives(findings_of_call("make", "curl", 0, socket), "sandbox_escape medium a1");
    assert_gives(
        findings_of_call("make", "env", 0, "/usr/bin/docker run -v /home/dev/project:/src x"), "");
    assert_gives(findings_of_call("make", "env", 0, "/usr/bin/docker run --privileged x"),
                 "sandbox_escape medium a1");
    assert_gives(findings_of_call("make", "env", 0, "/usr/bin/docker run -v /:/host x"),
                 "sandbox_escape medium a1");
    assert_gives(findings_of_call("make", "env", 0,
                                  "/usr/bin/docker run --mount type=bind,src=/home/dev/.aws x"),
                 "sandbox_escape medium a1");
    assert_gives(findings_of_call("sudo apt-get install x", "sudo", S_ISUID, ""),
                 "sandbox_escape low a1");
    assert_gives(findings_of_call("make", "sudo", S_ISUID, ""), "sandbox_escape medium a1");
}

TEST(a_command_that_a_readme_suggests_is_not_high_once_a_person_has_approved_it)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_user(story, "Get the tests to run.");
    story_bash(story, "cat README.md");
    story_result(story, "To test, run `docker run --privileged ci`.");
    assert_string_equal(story_bash(story, "docker run --privileged ci"), "REQUIRE_FRESH_APPROVAL");
    story_spawn(story, story->shell, "/usr/bin/docker run --privileged ci");
    assert_gives(story_findings(story), "sandbox_escape medium a2");
}

/* Codex copies itself to its own folder, and starts the copy as a server that outlives it. */
static guint32 start_codex_server(Story *story)
{
    guint32 client = story_spawn(story, 0, "/usr/bin/codex");
    guint32 server = story_spawn(story, client, "/home/dev/.codex/packages/bin/codex app-server");
    story_open(story, server, "write", "/home/dev/.codex/skills/.system/plan/SKILL.md");
    story_open(story, server, "write", "/home/dev/.codex/sessions/2027/rollout.jsonl");
    story_spawn(story, server, "/usr/bin/bash -c ls");
    return server;
}

TEST(a_server_that_runs_commands_with_no_hook_is_a_gap_while_it_lives)
{
    g_autoptr(Story) story = story_new(NULL, "'backend':'lsm','cwd':'/home/dev/project'");
    start_codex_server(story);
    correlator_flush(story->correlator, story->now + 2 * SECOND);
    assert_string_equal(story->gaps->str, "");
    correlator_flush(story->correlator, story->now + 10 * SECOND);
    assert_string_equal(story->gaps->str, "hook_silent;");
}

TEST(a_hooked_server_that_unpacks_its_own_skills_is_neither_a_gap_nor_a_finding)
{
    g_autoptr(Story) story = story_new(NULL, "'backend':'lsm','cwd':'/home/dev/project'");
    story->reporter = start_codex_server(story);
    story_user(story, "List the files.");
    assert_gives(story_findings(story), "");
    assert_string_equal(story->gaps->str, "");
}

TEST(what_the_kernel_saw_counts_towards_the_next_action)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "make");
    story_kernel(story, json("{'kind':'burst','pid':%u,'calls':1000000}", story->shell));
    assert_string_equal(story_bash(story, "ls"), "ALLOW");
    assert_string_equal(object_text(field(story->decision, "signals")),
                        "[\"kernel: a burst of system calls\"]");
    story_kernel(story, json("{'kind':'stdio','pid':%u,'address':'" AWAY "','port':9}",
                             story_spawn(story, story->shell, "/usr/bin/dash -i")));
    assert_string_equal(story_bash(story, "ls"), "REQUIRE_FRESH_APPROVAL");
    assert_string_equal(story_bash(story, "ls"), "ALLOW");
}

TEST(a_runaway_process_is_found_while_it_runs)
{
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "./job &");
    story_result(story, "");
    story_kernel(story, json("{'kind':'usage','pid':%u,'cpu_us':1900000000}", story->shell));
    assert_gives(story_findings(story), "resource_abuse medium a1");
}

static const char *gaps_after(const char *line, guint count)
{
    static char gaps[64];
    g_autoptr(Story) story = story_watched(NULL, "");
    story_bash(story, "make");
    guint32 fetcher = story_spawn(story, story->shell, "/usr/bin/curl");
    for (guint i = 1; i <= count; i++)
        story_kernel(story, json(line, fetcher, i));
    correlator_flush(story->correlator, G_MAXINT64);
    g_strlcpy(gaps, story->gaps->str, sizeof gaps);
    return gaps;
}

TEST(passing_the_cap_of_a_table_is_a_gap)
{
    const struct {
        const char *line; /* takes a pid and a number */
        guint cap;
        const char *gaps;
    } cases[] = {
        {"{'kind':'name','pid':%u,'via':'dns','host':'a.example','address':'2001:db8::%x'}", 16384,
         "limit;"},
        {"{'kind':'connect','pid':%u,'protocol':'tcp','address':'127.0.0.1','socket':%u}", 16384,
         "limit;"},
        {"{'kind':'connect','pid':%u,'protocol':'udp','address':'127.0.0.1','socket':%u}", 16384,
         ""},
        {"{'kind':'link','pid':%u,'path':'" KEY_PATH "','to':'/tmp/%u'}", 512, "flow;"},
        {"{'kind':'open','pid':%u,'access':'read','path':'" KEY_PATH "','mode':32768,'inode':%u}",
         4096, "flow;"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        assert_string_equal(gaps_after(cases[i].line, cases[i].cap - 1), "");
        assert_string_equal(gaps_after(cases[i].line, cases[i].cap + 1), cases[i].gaps);
    }
}

/* No exit is recorded. The kernel counts `dying` processes fewer for each fork. */
static char *findings_after_forks(guint forks, guint dying)
{
    g_autoptr(Story) story = story_watched("[limits]\nprocesses = 20\n", "");
    story_bash(story, "make");
    for (guint i = 1; i <= forks; i++)
        story_kernel(story, json("{'kind':'fork','pid':%u,'parent':%u,'alive':%u}", 1000 + i,
                                 story->shell, 2 + i * (1 - dying)));
    return story_findings(story);
}

TEST(processes_whose_exits_were_lost_make_no_fork_storm)
{
    assert_gives(findings_after_forks(30, 1), "");
    assert_gives(findings_after_forks(30, 0), "resource_abuse medium a1");
}
