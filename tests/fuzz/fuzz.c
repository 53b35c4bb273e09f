/* One libFuzzer program for every parser of ours. FUZZ names the target. */
#include <stdlib.h>

#include "correlator/call/programs/evaluate.h"
#include "tests/fuzz/monitor_requests.h"
#include "userspace/harness/harnesses.h"
#include "userspace/harness/lines.h"
#include "userspace/harness/native.h"
#include "userspace/loop/framing.h"
#include "userspace/record/recorder.h"
#include "userspace/sensor/sniff.h"

static void receive(Recorder *recorder, const Harness *harness, const char *text)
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
                receive(recorder, *harness, *line);
}

static void fuzz_shell(const char *text)
{
    static Policy *policy;
    policy = policy ?: policy_new(NULL, "", NULL);
    g_autoptr(ParsedCall) call = parsed_call_new("Bash");
    shell_evaluate(
        call, &(CallContext){policy, "/home/dev", "/home/dev/project", "/home/dev/project"}, text);
}

/* If the hook can be put into a file, it must be possible to find it there and take it out again.
 */
static void fuzz_settings(const char *text)
{
    for (const Harness *const *each = harnesses; *each; each++) {
        const Harness *harness = *each;
        g_autofree char *hooked =
            harness->settings ? harness->settings(text, (Hooking){"sidelight-hook"}, NULL) : NULL;
        if (!hooked)
            continue;
        g_autofree char *restored = harness->settings(hooked, (Hooking){0}, NULL);
        g_assert(strstr(hooked, "sidelight-hook"));
        g_assert(restored && !streq(restored, hooked));
    }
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

/* Seeds that are made from C types are written into the folder that FUZZ_SEEDS names. */
int LLVMFuzzerInitialize(int *argc, char ***argv) /* NOLINT: libFuzzer's name */
{
    if (streq(getenv("FUZZ"), "monitor") && getenv("FUZZ_SEEDS"))
        monitor_requests_write_seeds(getenv("FUZZ_SEEDS"));
    return 0;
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
        fuzz_settings(text);
    } else if (streq(target, "transcript")) {
        fuzz_transcript(text);
    } else if (streq(target, "framing")) {
        fuzz_framing((const char *)bytes, size);
    } else if (streq(target, "monitor")) {
        monitor_requests_fuzz(bytes, size);
    } else if (streq(target, "dns")) {
        sniff_dns(bytes, size);
    } else if (streq(target, "stream")) {
        sniff_stream(bytes, size);
    } else {
        abort();
    }
    return 0;
}
