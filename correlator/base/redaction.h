/* The mark that stands where a credential was: [redacted:HASH]. Equal values get equal marks. */
#pragma once

#define REDACTED_PREFIX "[redacted:"
#define REDACTED_DIGITS 12
#define REDACTED_BYTES (sizeof REDACTED_PREFIX "]" - 1 + REDACTED_DIGITS)
