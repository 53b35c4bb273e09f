#include "userspace/store/verify.h"
#include "userspace/cli/cli.h"
#include "userspace/fleet/fleet.h"

static struct {
    char *head, *nats, *host;
    NatsAccess access;
} options;

static GPtrArray *list_earlier_heads(GError **error)
{
    GPtrArray *heads = options.nats ? fleet_heads(options.nats, &options.access,
                                                  options.host ?: g_get_host_name(), error)
                                    : list_new();
    if (heads && options.head)
        g_ptr_array_add(heads, g_strdup(options.head));
    return heads;
}

static bool prepare(Call *call, GError **error)
{
    call->store_use = STORE_READ_FILE;
    nats_access_prepare(&options.access);
    return true;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(GPtrArray) earlier = store ? list_earlier_heads(error) : NULL;
    g_autoptr(Json) result = earlier ? store_verify(store, earlier, error) : NULL;
    if (!result)
        return EXIT_BAD_INPUT;
    Json *problems = field(result, "problems");
    for (gsize i = 0; !call->json && i < items_count(problems); i++)
        show("%s\n", json_object_get_string(item_at(problems, i)));
    if (options.nats && !call->json && !items_count(problems))
        show("the store holds every head that the fleet has of it\n");
    if (call->json)
        show_json(result);
    else if (!items_count(problems))
        show("%s records are intact; keep this head elsewhere: %s\n", field_text(result, "records"),
             field_text(result, "head"));
    return items_count(problems) ? EXIT_CHECK_FAILED : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("head", &options.head, "HEAD",
                "Also check that the store still holds this earlier head"),
    TEXT_OPTION("nats", &options.nats, "URLS",
                "Likewise each head that this cluster has of the host"),
    TEXT_OPTION("host", &options.host, "NAME", "The name that the host exports under"),
    NATS_OPTIONS(options.access),
    {0},
};

const Command command_verify = {
    "verify",
    "",
    "Check the audit trail's hashes, and print its head.\n"
    "Root can rewrite the whole trail; only a head that was kept elsewhere shows that.",
    "sudo sidelight verify",
    TAKES_STORE | TAKES_JSON,
    0,
    0,
    entries,
    run,
    prepare,
};
