#include "userspace/export/export.h"

#include "userspace/cli/cli.h"
#include "userspace/client/client.h"
#include "userspace/export/otlp_receiver.h"
#include "userspace/probe/file_broker.h"

static const Format *const formats[] = {&format_ocsf, &format_otlp, &format_prometheus,
                                        &format_nats};

static struct {
    char *destinations[G_N_ELEMENTS(formats)];
    char *cursor, *host;
    NatsAccess nats;
    gboolean follow, with_text, transient;
} options;

static const Format *format;
static const char *destination;
static char *cursor; /* a path, or NULL */

/* The cursor is kept beside an output file, else in the user's state folder. Stdout has none. */
static char *find_cursor(const Call *call)
{
    if (options.cursor || streq(destination, "-"))
        return g_strdup(options.cursor);
    if (format == &format_ocsf || format == &format_prometheus)
        return g_strconcat(destination, ".cursor", NULL);

    const char *source = call_reads_through_daemon(call) ? client_socket() : call->store;
    g_autofree char *store = g_canonicalize_filename(source ?: SYSTEM_STORE, NULL);
    g_autofree char *route = g_strjoin("\n", store, destination, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, route, -1);
    return g_strdup_printf("%s/sidelight/%s-%.12s.cursor", g_get_user_state_dir(), format->name,
                           digest);
}

static bool choose_format(GError **error)
{
    int named = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (!options.destinations[i])
            continue;
        named++;
        destination = options.destinations[i];
        format = formats[i];
    }
    if (named == 0 && (destination = otlp_endpoint_from_environment()))
        format = &format_otlp;
    return (format && named <= 1) ||
           fail(error, "expected one of --ocsf, --otlp, --prometheus and --nats");
}

static bool prepare(Call *call, GError **error)
{
    if (!choose_format(error))
        return false;

    if (options.host && !*options.host)
        return fail(error, "--host is empty");

    cursor = find_cursor(call);
    file_broker_allow((FileGrant){cursor, FILE_READ | FILE_REPLACE, 0600, .makes_folder = true});
    format->prepare(&(Export){.destination = destination, .nats = options.nats});
    return true;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    Export export = {store,
                     destination,
                     options.host ?: g_get_host_name(),
                     .with_text = options.with_text,
                     .is_transient = options.transient,
                     .nats = options.nats};
    if (!store && format->tell_of_outage)
        format->tell_of_outage(&export);
    return store && export_run(&export, format, cursor, options.follow, error) ? EXIT_DONE
                                                                               : EXIT_BAD_INPUT;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("ocsf", &options.destinations[0], "FILE",
                "Append findings to FILE, or print them with -"),
    TEXT_OPTION("otlp", &options.destinations[1], "URL",
                "Send spans and logs to this OTLP/HTTP receiver"),
    TEXT_OPTION("prometheus", &options.destinations[2], "FILE",
                "Write metrics to FILE, or print them with -"),
    TEXT_OPTION("nats", &options.destinations[3], "URLS", "Publish to this NATS JetStream cluster"),
    FLAG_OPTION("follow", &options.follow, "Keep going as the store grows"),
    FLAG_OPTION("with-text", &options.with_text,
                "Let the text of prompts and tool calls leave the host"),
    TEXT_OPTION("cursor", &options.cursor, "FILE", "Keep in FILE how far it has come"),
    TEXT_OPTION("host", &options.host, "NAME", "Call this host NAME"),
    FLAG_OPTION(
        "transient", &options.transient,
        "Tell the fleet that this host, such as a CI runner, need have no daemon and may vanish"),
    NATS_OPTIONS(options.nats),
    {0},
};

const Command command_export = {
    "export",
    "",
    "Ship findings, actions or metrics to another system.\nIt goes on from where it stopped, and "
    "needs only the group sidelight.",
    "sidelight export --ocsf findings.jsonl --follow",
    TAKES_STORE,
    0,
    0,
    entries,
    run,
    prepare,
};
