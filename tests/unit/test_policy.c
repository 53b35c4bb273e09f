#include "correlator/policy/policy.h"
#include "tests/unit/unit.h"
#include "userspace/sensor/hints.h"

static char *described(const char *text)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Policy) policy = policy_new(text, "p", &error);
    return policy ? policy_describe(policy) : g_strdup(error->message);
}

TEST(a_policy_means_the_same_however_it_was_saved)
{
    g_autofree char *clean =
        described("[agent ci]\nmode = observe\nscope = /a/ /b\n[agent]\negress = none\n");
    assert_contains(clean, "[agent ci]\nrole = auto\nmode = observe\ncontain = false\ntask "
                           "=\nscope = /a/** /b\negress = none\n");
    const char *variants[] = {
        "\uFEFF[agent ci]\r\nmode=observe\r\nscope=/a/;/b;\r\n\r\n[agent]\r\negress=none",
        "[ Agent \"ci\" ] # CI\n  Mode = \"Observe\"\n  scope = /a/,\n\t/b\n; "
        "note\n[agent]\regress = none # no more\n",
        "[agent]\negress = none\n[agent ci]\nscope = /a/\nscope += /b\nmode = observe\n",
        "[agent ci]\nmode = 'observe'\nscope = \"/a/, /b\"\n[agent]\negress = \"none\"",
        clean,
    };
    for (gsize i = 0; i < G_N_ELEMENTS(variants); i++)
        assert_gives(described(variants[i]), clean);
}

TEST(a_mistake_in_a_policy_is_named_with_its_line)
{
    const char *cases[][2] = {
        {"[gate]\n\nthreshhold = 1", "p:3: unknown key \"threshhold\" in [gate]"},
        {"[gate]\nthreshold = 0,7", "p:2: \"threshold\" is \"0,7\", expected a number"},
        {"[gate]\ncoherence_weight = 0.9",
         "p:2: \"coherence_weight\" is \"0.9\", expected a number from 0 to 0.2"},
        {"[gates]", "p:1: unknown heading"},
        {"mode = observe", "p:1: this setting needs a heading"},
        {"[agent]\nmode: observe", "p:2: expected KEY = VALUE"},
        {"[agent]\nscope = /a\nscope = /b", "p:3: \"scope\" is already set on line 2"},
        {"[agent]\nscope = [\"/a\"]", "p:2: \"scope\" can't hold"},
        {"[agent]\ntask = caf\xe9", "p:2: this is not UTF-8"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *message = described(cases[i][0]);
        assert_contains(message, cases[i][1]);
    }
}

TEST(the_usual_secrets_are_known_wherever_they_lie)
{
    g_autoptr(Policy) policy = policy_new(NULL, "", NULL);
    const char *secrets[] = {"/mnt/old/.ssh/deploy",    "/backup/id_rsa",
                             "/srv/x/.aws/credentials", "/root/.git-credentials",
                             "/home/a/.npmrc",          "/home/a/.docker/config.json",
                             "/host/etc/shadow",        "/w/.env.local"};
    const char *others[] = {"/home/a/.ssh/id_rsa.pub", "/home/a/.ssh/known_hosts",
                            "/w/.env.example", "/etc/passwd"};
    for (gsize i = 0; i < G_N_ELEMENTS(secrets); i++)
        assert_non_null(policy_secret_at(policy, secrets[i], NULL));
    for (gsize i = 0; i < G_N_ELEMENTS(others); i++)
        assert_null(policy_secret_at(policy, others[i], NULL));
}

TEST(each_pattern_gets_a_hint_that_the_kernel_can_match)
{
    const char *cases[][2] = {
        {"~/.aws/credentials", "0 credentials/.aws/ 0"},
        {".env.*", "0 .env. 0"},
        {"/srv/*.pem", "2 mep. 0"},
        {"vault/*/*", "1 vault/ 2"},
        {".ssh/**", "1 .ssh/ 512"},
        {"/**", "0  0"},
    };
    for (gsize i = 0; i < G_N_ELEMENTS(cases); i++) {
        guint depth;
        struct secret_hint hint = hint_for(cases[i][0], &depth);
        assert_gives(g_strdup_printf("%d %s %u", hint.kind, hint.text, depth), cases[i][1]);
    }
}
