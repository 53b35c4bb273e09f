#include "userspace/store/verify.h"
#include "userspace/cli/cli.h"

static char *earlier;

static bool prepare(Call *call, GError **error)
{
    call->store_use = STORE_READ_FILE;
    return true;
}

static int run(const Call *call, GError **error)
{
    g_autoptr(Store) store = call_store(call, false, error);
    g_autoptr(Json) result = store ? store_verify(store, earlier, error) : NULL;
    if (!result)
        return EXIT_BAD_INPUT;
    Json *problems = field(result, "problems");
    for (gsize i = 0; !call->json && i < items_count(problems); i++)
        show("%s\n", json_object_get_string(item_at(problems, i)));
    if (call->json)
        show_json(result);
    else if (!items_count(problems))
        show("%s records are intact; keep this head elsewhere: %s\n", field_text(result, "records"),
             field_text(result, "head"));
    return items_count(problems) ? EXIT_CHECK_FAILED : EXIT_DONE;
}

static const GOptionEntry entries[] = {
    TEXT_OPTION("head", &earlier, "HEAD",
                "Also check that the store still holds this earlier head"),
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
