#include "tests/unit/unit.h"
#include "userspace/sensor/sniff.h"

#define STREAM(bytes) sniff_stream((const guint8 *)(bytes), sizeof(bytes) - 1)

TEST(a_socks_request_names_its_target_only_if_its_type_is_known)
{
    assert_string_equal(STREAM("\5\1\0\3\11a.example\1\273").name, "a.example");
    assert_string_equal(STREAM("\5\1\0\1\306\63\144\7\1\273").name, "198.51.100.7");
    assert_null(STREAM("\5\1\0\0\1\0\0\0").via);
}

TEST(a_proxy_request_outranks_its_host_header)
{
    assert_string_equal(STREAM("GET http://a.example/ HTTP/1.1\r\nHost: b.example\r\n\r\n").name,
                        "a.example");
    assert_string_equal(STREAM("GET / HTTP/1.1\r\nHost: b.example\r\n\r\n").name, "b.example");
}
