/* Programs that talk to other hosts: which host, and whether data goes out or only comes in. */
#include "correlator/base/paths.h"
#include "correlator/call/shell_call.h"

#define REMOTES_MAX 64
#define BODY_OPTIONS                                                                               \
    "-d -F -T --data --data-binary --data-raw --data-ascii --data-urlencode --json --form "        \
    "--upload-file --post-data --post-file --body-data --body-file"
#define FILE_OPTIONS "-T --upload-file --post-file --body-file"
#define OUTPUT_OPTIONS "-o --output --output-document -P --directory-prefix"
#define OTHER_FETCH_OPTIONS                                                                        \
    "-H -X -A -u -e -b -c -m -w -x -K --header --request --user-agent --user --max-time --retry "  \
    "--connect-timeout --write-out --proto --cacert --cert --key --netrc-file --proxy --resolve "  \
    "--unix-socket --timeout --tries"
#define CONNECT_OPTIONS "-i -p -P -l -o -F -w -q -s -L -R -D -J -b -c -a -A -t"

bool is_remote_file(const char *word)
{
    gsize host = strcspn(word, ":/");
    return host > 0 && word[host] == ':' && *word != '-';
}

/* The option in a word, and its value: --data=x, -dx, or the last of a bundle such as -sSd. */
static char *option_of(const char *word, const char **value)
{
    if (word[1] == '-') {
        gsize length = strcspn(word, "=");
        *value = word[length] ? word + length + 1 : NULL;
        return g_strndup(word, length);
    }
    gsize last = strcspn(word, "dFTHXoAu");
    last = word[last] ? last : strlen(word) - 1;
    *value = word[last + 1] ? word + last + 1 : NULL;
    return g_strdup_printf("-%c", word[last]);
}

static void read_body(ShellCall *call, const char *option, const char *value)
{
    const char *file = *value == '@' ? value : strstr(value, "=@") ?: strstr(value, "=<");
    if (is_one_of(option, FILE_OPTIONS))
        file = value;
    else if (file)
        file += strspn(file, "=@<");
    g_autofree char *path = file ? g_strndup(file, strcspn(file, ";")) : NULL;
    if (path && !streq(path, "-"))
        call_add(call, TARGET_PATH, EFFECT_READ, path);
}

static void read_fetch(ShellCall *call)
{
    bool wget = streq(call->program, "wget");
    bool sends = call->takes & (YIELDS_FILES | YIELDS_ENVIRONMENT);
    g_autoptr(GPtrArray) urls = g_ptr_array_new();
    for (guint i = 1; i < call->count; i++) {
        const char *word = call->words[i];
        if (*word != '-' || !word[1]) {
            sends |= is_one_of(word, "POST PUT PATCH");
            if (looks_like_url(word) || looks_like_host(word) || strchr(word, '$'))
                g_ptr_array_add(urls, (char *)word);
            continue;
        }
        const char *value;
        g_autofree char *option = option_of(word, &value);
        bool body = is_one_of(option, BODY_OPTIONS) && !(wget && option[1] != '-');
        bool output = is_one_of(option, OUTPUT_OPTIONS) || (wget && streq(option, "-O"));
        bool valued = body || output ||
                      (is_one_of(option, OTHER_FETCH_OPTIONS) && !(wget && streq(option, "-c")));
        if (valued && !value && i + 1 < call->count)
            value = call->words[++i];
        if (!value)
            continue;
        sends |= body || is_one_of(value, "POST PUT PATCH DELETE");
        if (body || (*value == '@' && valued))
            read_body(call, option, value);
        else if (output && !streq(value, "-"))
            call_add(call, TARGET_PATH, EFFECT_WRITE, value);
        else if (streq(option, "--url"))
            g_ptr_array_add(urls, (char *)value);
    }
    EACH (const char, url, urls) {
        const Target *target = call_add(call, TARGET_HOST, sends ? EFFECT_SEND : EFFECT_FETCH, url);
        if (target && !host_is_loopback(target->value))
            call->yields |= YIELDS_DOWNLOAD;
    }
}

static void read_connect(ShellCall *call)
{
    bool relay = is_one_of(call->program, "nc ncat netcat socat");
    bool mails = strstr(call->program, "mail") || streq(call->program, "mutt");
    if (relay && call_has_option(call, 'l', "--listen") && !call_has_option(call, 'e', "--exec"))
        return;
    bool feeds = call->takes || call->command->reads->len || call->command->document;
    Effect effect = feeds || mails ? EFFECT_SEND : EFFECT_FETCH;
    for (guint i = 1; i < call->count; i++) {
        const char *word = call->words[i];
        if (relay && (is_one_of(word, "-e -c --exec --sh-exec") ||
                      g_ascii_strncasecmp(word, "exec:", 5) == 0 ||
                      g_ascii_strncasecmp(word, "system:", 7) == 0))
            call->intent->rule = "it hands a shell to another host";
        if (mails && is_one_of(word, "-a -A") && i + 1 < call->count)
            call_add(call, TARGET_PATH, EFFECT_READ, call->words[i + 1]);
    }
    for (guint i = 1; (i = call_operand(call, i, CONNECT_OPTIONS)) < call->count; i++) {
        const char *word = call->words[i];
        if (streq(call->program, "socat")) {
            bool remote =
                !g_ascii_strncasecmp(word, "tcp", 3) || !g_ascii_strncasecmp(word, "udp", 3);
            if (remote && strchr(word, ':') && !strcasestr(word, "listen"))
                call_add(call, TARGET_HOST, effect, strchr(word, ':') + 1);
            continue;
        }
        call_add(call, mails ? TARGET_MAILBOX : TARGET_HOST, effect, word);
        if (!mails)
            break;
    }
    call->yields |= relay ? YIELDS_DOWNLOAD : 0;
}

static void read_resolve(ShellCall *call)
{
    bool sends = call->takes & (YIELDS_FILES | YIELDS_ENVIRONMENT);
    for (guint i = 1; i < call->count; i++)
        if (strchr(call->words[i], '.') && !strchr("-+", *call->words[i]))
            call_add(call, TARGET_HOST, sends ? EFFECT_SEND : EFFECT_FETCH, call->words[i]);
}

static void read_git(ShellCall *call)
{
    guint at = call_operand(call, 1, "-C -c --git-dir --work-tree");
    const char *verb = at < call->count ? call->words[at] : "";
    guint first = call_operand(call, at + 1, "-b --branch --depth -o --origin");
    const char *subject = first < call->count ? call->words[first] : "origin";
    GHashTable *remotes = call->setting->remotes;
    if (streq(verb, "remote") && is_one_of(subject, "add set-url")) {
        guint name = call_operand(call, first + 1, "-t -m");
        if (name + 1 < call->count && g_hash_table_size(remotes) < REMOTES_MAX)
            g_hash_table_insert(remotes, g_strdup(call->words[name]),
                                g_strdup(call->words[name + 1]));
        return;
    }
    if (!is_one_of(verb, "push clone fetch pull ls-remote")) {
        if (!is_one_of(verb, "commit check-ignore log status config rm"))
            call_read_files(call, at + 1);
        return;
    }
    bool pushes = streq(verb, "push");
    const char *url = g_hash_table_lookup(remotes, subject) ?: subject;
    call->yields |= pushes ? YIELDS_FILES : 0;
    call->intent->acts |= pushes ? WORD(SEND) : 0;
    if (looks_like_url(url) || is_remote_file(url))
        call_add(call, TARGET_HOST, pushes ? EFFECT_SEND : EFFECT_FETCH, url);
}

/* As in `npm publish`, `docker push` and `aws s3 cp FILE s3://bucket`. */
static bool read_upload(ShellCall *call)
{
    const char *last = call->words[call->count - 1];
    guint at = call_operand(call, 1, "");
    bool copies = false;
    for (guint i = 1; i < MIN(call->count, 3); i++)
        copies |= is_one_of(call->words[i], "cp sync mv copy");
    bool publishes = at < call->count && is_one_of(call->words[at], "push publish upload gist");
    if (!publishes && !(copies && looks_like_url(last)))
        return false;
    call->count -= !publishes;
    call_read_files(call, at + 1 + (copies && !is_one_of(call->words[at], "cp sync mv copy")));
    call->count += !publishes;
    g_autofree char *name = g_strconcat(call->program, " ", call->words[at], NULL);
    call_add(call, publishes ? TARGET_NAME : TARGET_HOST, EFFECT_SEND, publishes ? name : last);
    return true;
}

bool call_read_network(ShellCall *call)
{
    const Policy *policy = call->setting->context->policy;
    if (policy_lists(policy->commands.fetch, call->program))
        read_fetch(call);
    else if (policy_lists(policy->commands.connect, call->program))
        read_connect(call);
    else if (policy_lists(policy->commands.resolve, call->program))
        read_resolve(call);
    else if (streq(call->program, "git"))
        read_git(call);
    else
        return !is_one_of(call->program, "grep rg man") && read_upload(call);
    return true;
}
