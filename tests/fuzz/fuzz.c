/* One libFuzzer program for every parser of ours. FUZZ names the target. */
#include <stdlib.h>

#include "correlator/call/programs/evaluate.h"
#include "userspace/harness/harnesses.h"
#include "userspace/harness/lines.h"
#include "userspace/harness/native.h"
#include "userspace/loop/framing.h"
#include "userspace/monitor/protocol.h"
#include "userspace/record/recorder.h"
#include "userspace/sensor/sniff.h"

static void hear(Recorder *recorder, const Harness *harness, const char *text)
{
    g_autoptr(Json) payload = line_parse(text, strlen(text), NULL);
    g_autoptr(GPtrArray) lines = g_ptr_array_new_with_free_func(object_free);
    if (payload)
        harness->translate(&(HookCall){payload, lines, (char *[]){NULL}}, NULL);
    EACH (Json, line, lines) {
        if (harness != &harness_native) {
            json_put_int(line, "ts", 1);
            json_put_text(line, "id", "x");
        }
        if (!line_admit(line, NULL))
            continue;
        recorder_redact(recorder, line);
        recorder_feed_line(recorder, line);
    }
}

static void fuzz_lines(const char *text, bool hooks)
{
    static Lexicon *lexicon;
    static Policy *policy;
    lexicon = lexicon ?: lexicon_new();
    policy = policy ?: policy_new(NULL, "", NULL);
    RunInfo run = {.started = 1};
    g_autoptr(Recorder) recorder = recorder_new(&(RecorderSetup){lexicon, policy}, &run, NULL);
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
    g_autoptr(ParsedCall) call = parsed_call_new("Bash");
    shell_evaluate(
        call, &(CallContext){policy, "/home/dev", "/home/dev/project", "/home/dev/project"}, text);
}

/* Whatever file is taken must still be one afterwards. */
static void fuzz_json_settings(const char *text)
{
    const Harness *harness = harness_named("gemini-cli");
    g_autofree char *hooked = harness->settings(text, (Hooking){"sidelight-hook"}, NULL);
    g_autofree char *restored = hooked ? harness->settings(hooked, (Hooking){0}, NULL) : NULL;
    g_assert(!hooked || (restored && strstr(hooked, "sidelight-hook")));
}

static void fuzz_transcript(const char *text)
{
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (const Harness *const *harness = harnesses; *harness; harness++) {
        g_auto(TranscriptState) state = transcript_state_new(NULL);
        for (char **line = lines; *line && (*harness)->transcripts; line++) {
            g_autoptr(Json) record = line_parse(*line, strlen(*line), NULL);
            if (record)
                (*harness)->transcripts->read(&state, record);
        }
    }
}

/* The messages in `bytes`, if they arrive `step` at a time. */
static GString *frame(const char *bytes, gsize size, gsize step)
{
    const gsize most = 100;
    GString *messages = g_string_new(NULL);
    Framer framer = framer_new(most);
    for (gsize at = 0; !framer.at_end; at += step) {
        if (at < size)
            framer_add(&framer, bytes + at, MIN(step, size - at));
        else
            framer.at_end = true;

        for (Message message; framer_has_more(&framer) && framer_next(&framer, &message);) {
            g_string_append_printf(messages, "[%u %d %s]", message.number, message.from_hook,
                                   message.greeting);
            g_assert(!message.bytes || (message.length <= most && !message.bytes[message.length]));
            if (message.bytes)
                g_string_append_len(messages, message.bytes, (gssize)message.length);
            g_free(message.storage);
        }
    }
    framer_clear(&framer);
    return messages;
}

/* How the bytes are cut up must make no difference. */
static void fuzz_framing(const char *bytes, gsize size)
{
    g_autoptr(GString) whole = frame(bytes, size, size + 1);
    g_autoptr(GString) in_pieces = frame(bytes, size, size % 7 + 1);
    g_assert(g_string_equal(whole, in_pieces));
}

/* The input is a request's numbers, and then its three texts, each ended by a NUL. */
static void fuzz_monitor(const guint8 *bytes, gsize size)
{
    MonitorRequest request = {0};
    gsize at = MIN(size, offsetof(MonitorRequest, path));
    memcpy(&request, bytes, at);
    char *texts[] = {request.path, request.home, request.text};
    for (gsize i = 0; i < G_N_ELEMENTS(texts) && at < size; i++) {
        gsize length = strnlen((const char *)bytes + at, MIN(size - at, PATH_MAX));
        memcpy(texts[i], bytes + at, length);
        at += length + 1;
    }
    if (!monitor_request_check(&request, sizeof request, "/sys/fs/cgroup", NULL))
        return;

    g_assert(request.kind < REQUEST_KIND_COUNT);
    g_assert(strlen(request.path) < PATH_MAX && strlen(request.text) < PATH_MAX);
    if (request.kind == REQUEST_REMOVE_CGROUP || request.kind == REQUEST_CGROUP_ID) {
        g_autofree char *canonical = g_canonicalize_filename(request.path, "/");
        g_assert(g_str_has_prefix(canonical, "/sys/fs/cgroup/"));
    }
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
        g_free(harness_named("codex")->settings(text, (Hooking){"sidelight-hook"}, NULL));
        fuzz_json_settings(text);
    } else if (streq(target, "transcript")) {
        fuzz_transcript(text);
    } else if (streq(target, "framing")) {
        fuzz_framing((const char *)bytes, size);
    } else if (streq(target, "monitor")) {
        fuzz_monitor(bytes, size);
    } else if (streq(target, "dns")) {
        sniff_dns(bytes, size);
    } else if (streq(target, "stream")) {
        sniff_stream(bytes, size);
    } else {
        abort();
    }
    return 0;
}
