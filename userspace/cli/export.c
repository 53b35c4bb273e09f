#include "userspace/export/export.h"

#include "userspace/cli/cli.h"
#include "userspace/export/otlp_receiver.h"

static const Format *const formats[] = {&format_ocsf, &format_otlp, &format_prometheus,
                                        &format_nats};

static struct {
    char *destinations[G_N_ELEMENTS(formats)];
    char *cursor, *host;
    NatsAccess nats;
    gboolean follow, with_text;
} options;

/* Beside a file, and else among the user's state. What is printed has none. */
static char *find_cursor(const Export *export, const Format *format)
{
    if (options.cursor || streq(export->destination, "-"))
        return g_strdup(options.cursor);
    if (format == &format_ocsf || format == &format_prometheus)
        return g_strconcat(export->destination, ".cursor", NULL);
    g_autofree char *store = g_canonicalize_filename(store_path(export->store), NULL);
    g_autofree char *route = g_strjoin("\n", store, export->destination, NULL);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, route, -1);
    return g_strdup_printf("%s/sidelight/%s-%.12s.cursor", g_get_user_state_dir(), format->name,
                           digest);
}

static int run(const Call *call, GError **error)
{
    Export export = {.host = options.host ?: g_get_host_name(),
                     .with_text = options.with_text,
                     .nats = options.nats};
    const Format *format = NULL;
    int named = 0;
    for (gsize i = 0; i < G_N_ELEMENTS(formats); i++) {
        named += options.destinations[i] != NULL;
        export.destination = options.destinations[i] ?: export.destination;
        format = options.destinations[i] ? formats[i] : format;
    }
    if (named == 0 && otlp_endpoint_from_environment()) {
        export.destination = otlp_endpoint_from_environment();
        format = &format_otlp;
    }
    if (named > 1 || !format) {
        fail(error, "expected one of --ocsf, --otlp, --prometheus and --nats");
        return EXIT_BAD_INPUT;
    }
    g_autoptr(Store) store = export.store = call_store(call, false, error);
    g_autofree char *cursor = store ? find_cursor(&export, format) : NULL;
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
};
