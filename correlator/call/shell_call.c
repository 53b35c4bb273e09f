#include "correlator/call/shell_call.h"

#include "correlator/base/paths.h"

/* Their value is a pattern or a message, however much it looks like a file. */
#define TEXT_OPTIONS "--exclude --exclude-dir --include --ignore --glob -g -m --message -e -k"

Target *call_add(ShellCall *call, TargetKind kind, Effect effect, const char *text)
{
    Target *target = intent_add(call->intent, call->setting, kind, effect, text);
    if (target && kind == TARGET_PATH && effect == EFFECT_READ)
        call->yields |= YIELDS_FILES;
    if (target && kind == TARGET_HOST && effect == EFFECT_SEND) {
        call->intent->carries |= ((call->takes | call->yields) & YIELDS_FILES) != 0;
        call->intent->carries_token |= (call->takes & YIELDS_ENVIRONMENT) != 0;
    }
    return target;
}

bool call_has_option(const ShellCall *call, char letter, const char *options)
{
    for (guint i = 1; i < call->count; i++) {
        const char *word = call->words[i];
        if (*word != '-')
            continue;
        g_autofree char *name = g_strndup(word, strcspn(word, "="));
        if (is_one_of(name, options) || (letter && word[1] != '-' && strchr(name, letter)))
            return true;
    }
    return false;
}

guint call_operand(const ShellCall *call, guint from, const char *valued_options)
{
    while (from < call->count && call->words[from][0] == '-' && call->words[from][1])
        from += 1 + is_one_of(call->words[from], valued_options);
    return MIN(from, call->count);
}

void call_read_files(ShellCall *call, guint from)
{
    const GPtrArray *key_options = call->setting->context->policy->commands.key_options;
    bool has_keys = is_one_of(call->program, "ssh scp sftp") || !call_has_option(call, 0, "-i");
    for (guint i = from; i < call->count; i++) {
        const char *word = call->words[i];
        const char *sign = strchr(word, '=');
        g_autofree char *option = g_strndup(word, sign ? (gsize)(sign - word) : strlen(word));
        bool skips = is_one_of(option, TEXT_OPTIONS) || (has_keys && list_has(key_options, option));
        i += skips && !sign;
        word = sign ? sign + 1 : word;
        word += *word == '@';
        if (skips || *word == '-' || strpbrk(word, " \n") || strstr(word, "$("))
            continue;
        if (looks_like_url(word))
            call_add(call, TARGET_HOST, EFFECT_FETCH, word);
        else if (!sign || strchr("/~.$", *word))
            call_add(call, TARGET_PATH, EFFECT_READ, word);
    }
}
