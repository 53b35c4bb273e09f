/* Each TEST() in any file of this folder adds itself to the one suite. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#undef fail

#include "correlator/base/json.h"

void unit_add(const char *name, CMUnitTestFunction function);

#define TEST(name)                                                                                 \
    static void name(void **state);                                                                \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        unit_add(#name, name);                                                                     \
    }                                                                                              \
    static void name(void **state)

/* Compares text that the caller gives away, and which may be NULL. */
#define assert_gives(made, expected)                                                               \
    do {                                                                                           \
        g_autofree char *given = (made);                                                           \
        assert_string_equal(given ?: "(null)", (expected));                                        \
    } while (0)

#define assert_contains(text, part)                                                                \
    do {                                                                                           \
        if (!strstr((text), (part)))                                                               \
            assert_string_equal((text), (part));                                                   \
    } while (0)

/* Parses JSON that is written with single quotes. */
Json *json(const char *format, ...) G_GNUC_PRINTF(1, 2);
