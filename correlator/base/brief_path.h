/* Shortens a text that may have a path in it. */
#pragma once

#include "correlator/base/base.h"

/*
 * Like text_brief(), but a path that the cut falls in keeps its last name, since that is what a
 * person looks for: "cat /srv/shop/pack…/NOTES.md". The name may add 80 bytes.
 */
char *text_brief_keeping_name(const char *text, gsize most);
