/*
 * The keys and values of a settings file, in JSON, TOML, YAML or INI alike. It is no parser: a
 * value belongs to the last key before it, however deep either is.
 */
#pragma once

#include "correlator/base/base.h"

typedef struct {
    const char *section; /* the last [heading], or "" */
    const char *key;     /* the last key in that section, or "" */
    const char *word;    /* without its quotes */
    bool is_key;
    bool starts_line;
} SettingWord;

typedef void SettingVisitor(const SettingWord *word, void *data);

/* Leaves out comments, and lines with a template, whose values are not known yet. */
void setting_words_each(const char *text, SettingVisitor *visit, void *data);
