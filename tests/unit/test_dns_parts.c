#include "tests/unit/unit.h"
#include "userspace/sensor/dns_parts.h"

/* Here a message is whole if it is in brackets. */
static bool take(void *taken, const guint8 *bytes, gsize size)
{
    if (size < 2 || bytes[0] != '[' || bytes[size - 1] != ']')
        return false;
    g_string_append_len(taken, (const char *)bytes, (gssize)size);
    return true;
}

static void add(DnsParts *parts, DnsPart part, const char *bytes, gsize size, GString *taken)
{
    part.bytes = (const guint8 *)bytes;
    part.size = size;
    dns_parts_add(parts, &part, take, taken);
}

TEST(dns_over_tcp_is_the_same_however_it_is_cut)
{
    const char stream[] = "\0\5[one]\0\7[three]";
    const gsize size = sizeof stream - 1;
    for (gsize step = 1; step <= size; step++) {
        g_autoptr(DnsParts) parts = dns_parts_new();
        g_autoptr(GString) taken = g_string_new(NULL);
        for (gsize at = 0; at < size; at += step)
            add(parts, (DnsPart){.is_stream = true}, stream + at, MIN(step, size - at), taken);
        assert_string_equal(taken->str, "[one][three]");
    }
}

TEST(the_message_after_one_that_was_sampled_in_part_is_found)
{
    g_autoptr(DnsParts) parts = dns_parts_new();
    g_autoptr(GString) taken = g_string_new(NULL);
    add(parts, (DnsPart){.is_stream = true, .whole_size = 102}, "\0\144[long", 7, taken);
    add(parts, (DnsPart){.is_stream = true}, "\0\6[next]", 8, taken);
    assert_string_equal(taken->str, "[next]");
}

TEST(the_parts_of_datagrams_are_kept_apart_by_socket_and_direction)
{
    g_autoptr(DnsParts) parts = dns_parts_new();
    g_autoptr(GString) taken = g_string_new(NULL);
    add(parts, (DnsPart){.socket = 1}, "[a", 2, taken);
    add(parts, (DnsPart){.socket = 2}, "[b", 2, taken);
    add(parts, (DnsPart){.socket = 1, .is_received = true}, "[c", 2, taken);
    add(parts, (DnsPart){.socket = 2}, "2]", 2, taken);
    add(parts, (DnsPart){.socket = 1}, "1]", 2, taken);
    assert_string_equal(taken->str, "[b2][a1]");
}
