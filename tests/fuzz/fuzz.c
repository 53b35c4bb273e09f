/* One libFuzzer program for every parser of ours. FUZZ names the target. */
#include <stdlib.h>

#include "correlator/call/shell/evaluate.h"
#include "userspace/harness/harness.h"
#include "userspace/harness/lines.h"
#include "userspace/record/recorder.h"
#include "userspace/sensor/sniff.h"

static void hear(Recorder *recorder, const Harness *harness, const char *text)
{
    g_autoptr(Json) payload = line_parse(text, strlen(text), NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(object_free);
    if (payload)
        harness->translate(payload, lines, NULL);
    EACH (Json, line, lines) {
        if (harness != &harness_native) {
            json_put_int(line, "ts", 1);
            json_put_text(line, "id", "x");
        }
        if (!line_admit(line, NULL))
            continue;
        recorder_redact(recorder, line);
        json_object_put(recorder_take_line(recorder, line).decision);
    }
}

static void fuzz_lines(const char *text, bool hooks)
{
    static Lexicon *lexicon;
    static Policy *policy;
    lexicon = lexicon ?: lexicon_new();
    policy = policy ?: policy_new(NULL, "", NULL);
    g_autoptr(Json) run = log_event_new(LOG_RUN, 1);
    g_autoptr(Recorder) recorder = recorder_new(&(RecorderSetup){lexicon, policy}, run, NULL);
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++)
        for (const Harness *const *harness = harnesses; *harness; harness++)
            if (hooks == (*harness != &harness_native))
                hear(recorder, *harness, *line);
}

static void fuzz_shell(const char *text)
{
    static Policy *policy;
    policy = policy ?: policy_new(NULL, "", NULL);
    g_autoptr(ToolCall) call = tool_call_new("Bash");
    shell_evaluate(
        call, &(CallContext){policy, "/home/dev", "/home/dev/project", "/home/dev/project"}, text);
}

int LLVMFuzzerTestOneInput(const guint8 *bytes, size_t size) /* NOLINT: libFuzzer's name */
{
    const char *target = getenv("FUZZ");
    g_autofree char *raw = g_strndup((const char *)bytes, size);
    g_autofree char *text = g_utf8_make_valid(raw ?: "", -1);
    if (is_one_of(target, "log hook")) {
        fuzz_lines(raw ?: "", streq(target, "hook"));
    } else if (streq(target, "shell")) {
        fuzz_shell(text);
    } else if (streq(target, "policy")) {
        g_autoptr(Policy) policy = policy_new(raw, "fuzz", NULL);
        g_free(policy ? policy_describe(policy) : NULL);
    } else if (streq(target, "settings")) {
        g_free(harness_codex.settings(text, (Hooking){"sidelight-hook"}, NULL));
        g_free(harness_gemini_cli.settings(text, (Hooking){0}, NULL));
    } else if (streq(target, "dns")) {
        sniff_dns(bytes, size, size % 2);
    } else if (streq(target, "stream")) {
        sniff_stream(bytes, size);
    } else {
        abort();
    }
    return 0;
}
