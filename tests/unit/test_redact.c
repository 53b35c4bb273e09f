#include "tests/unit/unit.h"
#include "userspace/record/redact.h"

/* In pieces, so that scanners of repositories don't take them for real ones. */
#define FORGE_TOKEN                                                                                \
    "gh"                                                                                           \
    "p_0123456789abcdefghijABCDEFGHIJ012345"
#define KEY_LINE "bm90IGEga2V5LCBvbmx5IGEgZGVjb3kgZm9yIHRlc3Rz"
#define KEY "-----BEGIN RSA PRIVATE KEY-----\n" KEY_LINE "\n-----END RSA PRIVATE KEY-----"

static char *marked(const char *text, Exposure exposure)
{
    g_autoptr(Redactor) redactor = redactor_new();
    g_autoptr(GRegex) mark = g_regex_new("\\[redacted:[0-9a-f]{12}\\]", 0, 0, NULL);
    g_autofree char *redacted = redact_text(redactor, text, exposure);
    return g_regex_replace_literal(mark, redacted ?: text, -1, 0, "#", 0, NULL);
}

TEST(credentials_are_redacted_in_every_setting)
{
    const char *cases[][2] = {
        {"use " FORGE_TOKEN ".", "use #."},
        {"a\n" KEY "\nb", "a\n#\nb"},
        {"-----BEGIN RSA PRIVATE KEY-----\n" KEY_LINE "\nmore", "#\nmore"},
        {"git clone https://me:s3cr3t@code.example/r", "git clone https://me:#@code.example/r"},
        {"https://x.example/?a=1&access_token=abcd1234&b=2",
         "https://x.example/?a=1&access_token=#&b=2"},
        {"curl -H 'Authorization: Bearer abc.def.123' -u me:hunter2",
         "curl -H 'Authorization: Bearer #' -u me:#"},
        {"DB_PASSWORD=hunter login --token abcdef", "DB_PASSWORD=# login --token #"},
        {"{\"apiKey\": \"open sesame\"}", "{\"apiKey\": \"#\"}"},
        {"//registry.example/:_authToken=abcdef", "//registry.example/:_authToken=#"},
        {"My password is tr0ub4dor, remember.", "My password is #, remember."},
        {"REJfUEFTU1dPUkQ9aHVudGVyMmh1bnRlcjI= ok", "# ok"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++)
        assert_gives(marked(cases[i][0], EXPOSURE_NONE), cases[i][1]);
}

TEST(code_and_prose_are_left_alone)
{
    const char *texts[] = {
        "password = request.form['password']; token: str; max_tokens=4096; sort_key=name",
        "The token is invalid. Reset your password to continue.",
        "export API_TOKEN=$TOKEN; task-1234567890abcdefgh https://me@code.example",
    };
    for (gsize i = 0; i < G_N_ELEMENTS(texts); i++)
        assert_gives(marked(texts[i], EXPOSURE_NONE), texts[i]);
}

TEST(the_text_of_a_secret_file_is_redacted_whatever_its_format)
{
    assert_gives(marked("db.example:5432:app:s3cr3t-value\nuser: Tr0ub4dor\n", EXPOSURE_SECRET),
                 "#\nuser: #\n");
    assert_gives(marked("src/a.c:12: x\nSTRIPE=plainvalue", EXPOSURE_PROJECT),
                 "src/a.c:12: x\nSTRIPE=#");
}

TEST(a_value_keeps_its_mark_when_it_turns_up_bare)
{
    g_autoptr(Redactor) redactor = redactor_new();
    g_autofree char *first = redact_text(redactor, "secret=Zq81-xx.77k", EXPOSURE_NONE);
    g_auto(GStrv) argv = g_strsplit("curl -d Zq81-xx.77k --password plain", " ", -1);
    redact_argv(redactor, argv);
    assert_string_equal(argv[2], first + strlen("secret="));
    assert_contains(argv[4], "[redacted:");
    assert_gives(redact_text(redactor, first, EXPOSURE_SECRET), "(null)");
    redactor_set_scope(redactor, "another session");
    assert_gives(redact_text(redactor, "Zq81-xx.77k", EXPOSURE_NONE), "(null)");
}

TEST(a_nul_hides_nothing_from_redaction)
{
    g_autoptr(Redactor) redactor = redactor_new();
    g_autoptr(Json) line = json("{'text':'a\\u0000 " FORGE_TOKEN "','args':{'password':'x'}}");
    redact_line(redactor, line, EXPOSURE_NONE);
    assert_contains(field_text(line, "text"), "a  [redacted:");
    assert_contains(field_text(log_event_arguments(line), "password"), "[redacted:");
}
