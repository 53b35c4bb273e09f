#include "tests/unit/unit.h"

static GArray *tests;

void unit_add(const char *name, CMUnitTestFunction function)
{
    tests = tests ?: g_array_new(FALSE, FALSE, sizeof(struct CMUnitTest));
    g_array_append_val(tests, ((struct CMUnitTest){.name = name, .test_func = function}));
}

Json *json(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    Json *object = object_parse(text, strlen(text), NULL);
    assert_string_equal(object ? "" : text, "");
    return object;
}

int main(int argc, char **argv)
{
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return _cmocka_run_group_tests("unit", (struct CMUnitTest *)tests->data, tests->len, NULL,
                                   NULL) != 0;
}
