/*
 * The page's inputs and decisions: an array with {id, steps, texts} for each session.
 *
 * The page shows an input's text only as the cause of a call, so `texts` has only causes. They are
 * cut once they have filled their share of the page, and are then marked `cut`.
 */
#pragma once

#include "userspace/report/selection.h"

bool page_steps_append(GString *page, const Selection *selection, Json *report, GError **error);
