#include "tests/unit/unit.h"
#include "userspace/harness/harnesses.h"

static const Hooking hooking = {"sidelight-hook"};

TEST(settings_that_only_a_lenient_parser_takes_are_refused)
{
    const char *const texts[] = {"{,}",        "{ /* a */ ,}//", "{\"a\": [,]}", "{\"a\": 1,,}",
                                 "{'a': '}'}", "{\"a\": NaN}",   "{\"a\": TRUE}"};
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++) {
        g_autoptr(GError) error = NULL;
        assert_gives(harness_named("gemini-cli")->settings(texts[i], hooking, &error), "(null)");
        assert_contains(error->message, "not JSON");
    }
}

TEST(settings_with_comments_and_trailing_commas_come_back_as_they_were)
{
    const Harness *harness = harness_named("gemini-cli");
    const char *text =
        "// a\n{\n  \"a\": [-1.5e3, null, {\"b\": \"}'\"},], /* c */\n  \"d\": true,\n}\n";
    g_autofree char *hooked = harness->settings(text, hooking, NULL);
    assert_contains(hooked, "sidelight-hook");
    assert_gives(harness->settings(hooked, (Hooking){0}, NULL), text);
}
