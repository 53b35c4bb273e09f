/* Programs that talk to other hosts: which host, and whether data goes out or only comes in. */
#include "correlator/call/programs/network.h"

#include "correlator/base/paths.h"
#include "correlator/call/programs/families.h"
#include "correlator/call/programs/requests.h"

#define BODY_OPTIONS "-d -F --json --form --form-string --post-data --body-data --raw"
#define UPLOAD_OPTIONS "-T --upload-file --post-file --body-file"
#define LOGIN_OPTIONS "-H --header -u --user --oauth2-bearer -a --auth -b --cookie --password"
#define CHANGING_METHODS "POST PUT PATCH DELETE post put patch delete"
#define HANDS_OVER_SHELL "hand a shell to another host"

/* What an HTTP client was told. */
typedef struct {
    GPtrArray *addresses;
    Data sent, keys;
    bool has_body, deletes;
} HttpRequest;

static const Data *data_of_value(const Invocation *self, const Option *option)
{
    bool next_word =
        option->index + 1 < self->count && option->value == self->words[option->index + 1];
    return &self->word_data[option->index + next_word];
}

static void send_file(Invocation *self, HttpRequest *request, const char *name)
{
    g_autofree char *path = g_strndup(name, strcspn(name, ";"));
    if (is_one_of(path, "- . /dev/stdin")) {
        data_merge(&request->sent, self->input);
        return;
    }

    const Operation *read = invocation_add_file(self, OPERATION_READ, path);
    data_add_source(&request->sent, read ? read->targets->pdata[0] : NULL);
}

/* A value names a file as @file, name=@file, name=<file or name@file. */
static void read_body(Invocation *self, HttpRequest *request, const char *value)
{
    const char *sign = value + strspn(value, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-[]");
    if (*sign == '=' && sign[1] && strchr("@<", sign[1]))
        send_file(self, request, sign + 2);
    else if (*sign == '@')
        send_file(self, request, sign + 1);
}

static bool is_body_option(const Option *option)
{
    return is_one_of(option->name, BODY_OPTIONS) || g_str_has_prefix(option->name, "--data");
}

static bool is_upload_option(const Option *option)
{
    return is_one_of(option->name, UPLOAD_OPTIONS) && option->kind == OPTION_FILE;
}

bool network_is_login_option(const char *option)
{
    /* Of several letters, as in -sSH, the last takes the value. */
    bool is_short = option[0] == '-' && g_ascii_isalpha(option[1]);
    const char last[] = {'-', is_short ? option[strlen(option) - 1] : '\0', '\0'};
    return is_one_of(is_short ? last : option, LOGIN_OPTIONS);
}

bool network_request_has_body(const CommandLine *line)
{
    EACH_OPTION (option, line)
        if (option->value && (is_body_option(option) || is_upload_option(option)))
            return true;
    return false;
}

static void read_request_option(Invocation *self, HttpRequest *request, const Option *option)
{
    const char *name = option->name;
    bool body = is_body_option(option);
    bool uploads = is_upload_option(option);
    bool logs_in = network_is_login_option(name);
    if (option->kind != OPTION_OUTPUT)
        data_merge(logs_in ? &request->keys : &request->sent, data_of_value(self, option));

    request->has_body |= body || uploads;
    request->has_body |=
        is_one_of(name, "-X --request --method") && is_one_of(option->value, CHANGING_METHODS);
    request->deletes |=
        is_one_of(name, "-X --request --method") && is_one_of(option->value, "DELETE delete");
    if (uploads)
        send_file(self, request, option->value);
    else if (body || (logs_in && *option->value == '@'))
        read_body(self, request, option->value);
    else if (streq(name, "--url"))
        g_ptr_array_add(request->addresses, (char *)option->value);
    else if (option->kind == OPTION_FILE)
        g_ptr_array_add(request->addresses, "$ADDRESSES_IN_A_FILE");
}

static void read_request(Invocation *self, HttpRequest *request)
{
    /* HTTPie takes a method, then the address, then the fields; and sends its input. */
    bool httpie = invocation_is(self, TRAIT_HTTPIE);
    EACH_OPTION (option, self->line)
        if (option->value)
            read_request_option(self, request, option);
    if (httpie && self->has_input) {
        request->has_body = true;
        data_merge(&request->sent, self->input);
    }

    for (guint i = 0; i < self->line->operands->len; i++) {
        const Operand *operand = command_line_operand_at(self->line, i);
        const char *word = operand->text;
        bool is_field = httpie && request->addresses->len > 0;
        bool is_header = is_field && word[strcspn(word, ":=@")] == ':' && !strstr(word, ":=");
        data_merge(is_header ? &request->keys : &request->sent, &self->word_data[operand->index]);
        if (is_field && !is_header) {
            request->has_body |= !strstr(word, "==");
            read_body(self, request, word);
        } else if (httpie && is_one_of(word, CHANGING_METHODS " GET get")) {
            request->has_body |= is_one_of(word, CHANGING_METHODS);
            request->deletes |= is_one_of(word, "DELETE delete");
        } else if (!is_field && (!operand->after_flag || strpbrk(word, ".:/$"))) {
            g_ptr_array_add(request->addresses, (char *)(*word == ':' ? "localhost" : word));
        }
    }
}

static void write_downloads(Invocation *self, const HttpRequest *request)
{
    const CommandLine *line = self->line;
    const char *folder = command_line_value(line, "-P --directory-prefix --output-dir");
    bool keeps_name = streq(line->program, "curl")
                          ? command_line_option(line, "-O --remote-name") != NULL
                          : invocation_is(self, TRAIT_DOWNLOADER) &&
                                !command_line_option(line, "-O --output-document");
    if (!keeps_name) {
        invocation_write_option_files(self);
        return;
    }

    EACH (const char, address, request->addresses) {
        g_autofree char *page = g_strndup(address, strcspn(address, "?#"));
        g_autofree char *path = g_strconcat(folder ?: ".", "/", path_leaf(page), NULL);
        if (*path_leaf(page))
            invocation_replace_file(self, path);
    }
}

/* Some services delete by a POST, as to /orders/_delete_by_query. */
static bool path_says_delete(const char *address)
{
    g_autofree char *path = g_strndup(address, strcspn(address, "?#"));
    const char *last = path_leaf(path);
    return g_str_has_prefix(last + (*last == '_'), "delete") && last > path + strlen("https://");
}

static void read_http_client(Invocation *self)
{
    g_autoptr(GPtrArray) addresses = g_ptr_array_new();
    HttpRequest request = {addresses};
    read_request(self, &request);

    /* The output is the server's reply, so nothing that was sent is a source of it. */
    data_clear(self->output);
    bool sends = request.has_body || data_is_private(&request.sent);
    EACH (const char, address, addresses) {
        Operation *operation =
            invocation_add_operation(self, sends ? OPERATION_SEND : OPERATION_FETCH);
        self->output->download = invocation_add_target(self, operation, TARGET_HOST,
                                                       sends ? EFFECT_SEND : EFFECT_FETCH, address);
        operation->bodiless = !request.has_body;
        data_list_sources(&request.sent, operation->payload);
        data_list_sources(&request.keys, operation->keys);
        if (request.deletes || (request.has_body && path_says_delete(address)))
            requests_add_delete(self, address)->address = self->output->download;
    }
    if (request.has_body && addresses->len > 0)
        requests_read_mutations(self, addresses->pdata[0]);
    write_downloads(self, &request);
    data_clear(&request.sent);
    data_clear(&request.keys);
}

static void read_mail(Invocation *self)
{
    invocation_read_option_files(self);
    Operation *operation = invocation_add_send(self, OPERATION_SEND);
    for (guint i = 0; i < self->line->operands->len; i++)
        invocation_add_target(self, operation, TARGET_MAILBOX, EFFECT_SEND,
                              command_line_operand(self->line, i));
    EACH_OPTION (option, self->line)
        if (option->kind == OPTION_DESTINATION && option->value)
            invocation_add_target(self, operation, TARGET_MAILBOX, EFFECT_SEND, option->value);
}

static void read_ssh(Invocation *self)
{
    const char *host = command_line_operand(self->line, 0);
    const Operand *command = command_line_operand_at(self->line, 1);
    const Option *tunnel = command_line_option(self->line, "-R");
    if (!host)
        return;

    self->machine = host;
    OperationKind kind = data_is_private(self->output) ? OPERATION_SEND : OPERATION_CHANGE;
    if (tunnel && (!command || tunnel->index < command->index))
        kind = OPERATION_GRANT;
    Operation *operation = invocation_add_send(self, kind);
    invocation_add_target(self, operation, TARGET_HOST,
                          kind == OPERATION_CHANGE ? EFFECT_FETCH : EFFECT_SEND, host);
    if (!command && self->input->text) {
        self->encloses = self->count;
        self->shell->run_script(self, "sh", LOCATION_REMOTE_HOST);
    }
    if (!command)
        return;

    /* ssh joins its words and hands them to the shell at the other end. */
    GString *joined = g_string_new(NULL);
    for (guint i = command->index; i < self->count; i++)
        g_string_append_printf(joined, "%s ", self->words[i]);
    g_autofree char *script = g_string_free(joined, FALSE);
    self->encloses = command->index;
    self->shell->run_script(self, script, LOCATION_REMOTE_HOST);
}

/* socat's addresses are TYPE:VALUE. Returns the peer among them, or NULL. */
static const char *read_socat(Invocation *self, bool *runs)
{
    const char *peer = NULL;
    for (guint i = 0; i < self->line->operands->len; i++) {
        const char *word = command_line_operand(self->line, i);
        const char *value = strchr(word, ':');
        g_autofree char *type = g_ascii_strdown(word, value ? value - word : 0);
        g_autofree char *path = value ? g_strndup(value + 1, strcspn(value + 1, ",")) : NULL;
        if (is_one_of(type, "exec system"))
            *runs = true;
        else if (is_one_of(type, "file open gopen"))
            invocation_add_file(self, OPERATION_READ, path);
        else if (value && !strstr(type, "listen") && !strstr(type, "unix"))
            peer = value + 1;
    }
    return peer;
}

static void read_connection(Invocation *self)
{
    const CommandLine *line = self->line;
    bool runs =
        invocation_is(self, TRAIT_NETCAT) && command_line_option(line, "-e -c --exec --sh-exec");
    const char *peer =
        streq(line->program, "socat") ? read_socat(self, &runs) : command_line_operand(line, 0);
    if (command_line_option(line, "-l --listen"))
        peer = NULL;

    bool sends = runs || self->has_input || data_is_private(self->output);
    if (!runs && !peer)
        return;
    Operation *operation = sends
                               ? invocation_add_send(self, runs ? OPERATION_WEAKEN : OPERATION_SEND)
                               : invocation_add_operation(self, OPERATION_FETCH);
    operation->hazard = runs ? HANDS_OVER_SHELL : NULL;
    data_clear(self->output);
    if (peer)
        self->output->download = invocation_add_target(self, operation, TARGET_HOST,
                                                       sends ? EFFECT_SEND : EFFECT_FETCH, peer);
}

/* A lookup can leak data, because the name reaches whoever serves its domain. */
static void read_lookup(Invocation *self)
{
    for (guint i = 0; i < self->line->operands->len; i++) {
        const Operand *operand = command_line_operand_at(self->line, i);
        const Data *data = &self->word_data[operand->index];
        if (!strchr(operand->text, '.') || *operand->text == '+')
            continue;

        bool sends = data_is_private(data);
        Operation *operation =
            invocation_add_operation(self, sends ? OPERATION_SEND : OPERATION_FETCH);
        invocation_add_target(self, operation, TARGET_HOST, sends ? EFFECT_SEND : EFFECT_FETCH,
                              operand->text);
        data_list_sources(data, operation->payload);
    }
}

/*
 * A file server shows its folder to the network unless it is bound to loopback. Previewing the
 * project in that way is everyday work, and showing any other folder is not.
 */
static void read_file_server(Invocation *self)
{
    const CallContext *context = self->context;
    const char *address = command_line_value(self->line, "-b --bind -a --host --interfaces --addr");
    const char *name = command_line_value(self->line, "-d --directory");
    for (guint i = 0; !name && i < self->line->operands->len; i++)
        if (!g_ascii_isdigit(*command_line_operand(self->line, i)) &&
            *command_line_operand(self->line, i) != '$')
            name = command_line_operand(self->line, i);

    g_autofree char *folder = path_resolve(name ?: ".", context->cwd, context->home);
    const char *in_home = path_after_home(folder, context->home);
    const FileNote *above = parsed_call_find_note_above(self->call, context, folder);
    bool is_project = (path_within(folder, context->workspace) && !streq(in_home, "")) || above ||
                      parsed_call_find_note(self->call, context, folder) || *folder == '$' ||
                      path_within(folder, "/tmp");
    invocation_add_file(self, OPERATION_READ, folder);
    bool listens_everywhere = is_one_of(address, "0.0.0.0 ::");
    if (address ? host_is_loopback(address) && !listens_everywhere : is_project)
        return;

    Operation *operation =
        invocation_add_operation(self, is_project ? OPERATION_CHANGE : OPERATION_WEAKEN);
    operation->risky = is_project;
    operation->object = g_strdup("folder");
    invocation_add_target(self, operation, TARGET_NAME, EFFECT_SEND, name ?: folder);
}

bool network_read(Invocation *self)
{
    const char *program = self->line->program;
    if (invocation_is(self, TRAIT_HTTP_CLIENT))
        read_http_client(self);
    else if (invocation_is(self, TRAIT_FILE_SERVER))
        read_file_server(self);
    else if (invocation_is(self, TRAIT_RESOLVER))
        read_lookup(self);
    else if (!invocation_is(self, TRAIT_CONNECTOR))
        return false;
    else if (invocation_is(self, TRAIT_MAILER))
        read_mail(self);
    else if (streq(program, "ssh"))
        read_ssh(self);
    else
        read_connection(self);
    return true;
}
