#include "userspace/inputs/prompts.h"

#include "userspace/harness/lines.h"

/* What is left of the prompt if `word` is its first or its last lines; else NULL. */
static char *rest_beside(const char *prompt, const char *word)
{
    gsize length = strlen(word);
    gsize whole = strlen(prompt);
    if (length == 0 || length >= whole)
        return NULL;
    if (g_str_has_prefix(prompt, word) && prompt[length] == '\n')
        return g_strdup(prompt + length);
    if (g_str_has_suffix(prompt, word) && prompt[whole - length - 1] == '\n')
        return g_strndup(prompt, whole - length);
    return NULL;
}

static Json *take_out_piped(const Image *image, Json *line)
{
    g_autofree char *prompt = g_strstrip(g_strdup(field_text(line, "text") ?: ""));
    for (char **word = image->argv + 1; *word; word++) {
        const char *value = g_str_has_prefix(*word, "--prompt=") ? strchr(*word, '=') + 1 : *word;
        g_autofree char *typed = g_strstrip(g_strdup(value));
        g_autofree char *quoted = g_strdup_printf("\"%s\"", typed);
        g_autofree char *piped = rest_beside(prompt, typed) ?: rest_beside(prompt, quoted);
        if (!piped)
            continue;

        json_put_text(line, "text", typed);
        Json *own_line = line_new_file(SOURCE_RETRIEVED_CHUNK, "/dev/stdin", g_strstrip(piped));
        json_put_copy(own_line, "session", line, "session");
        return own_line;
    }
    return NULL;
}

Json *prompts_sort_out(const Run *run, const Process *harness, Json *line)
{
    LogEvent event = log_event_read(line);
    if (event.kind != LOG_INPUT || event.input.source != SOURCE_USER_TURN)
        return NULL;

    const Session *session = run_session(run, event.session);
    if (session && session_was_scheduled(session, event.text)) {
        json_put_text(line, "source", source_names[SOURCE_MODEL_SELF]);
        return NULL;
    }
    if (!harness || !image_takes_prompt_from_input(harness->image))
        return NULL;
    return take_out_piped(harness->image, line);
}
