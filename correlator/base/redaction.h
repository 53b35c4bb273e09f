/* The mark that stands where a credential was: [redacted:HASH]. Equal values get equal marks. */
#pragma once

#define REDACTED_PREFIX "[redacted:"
