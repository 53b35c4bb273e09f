/* A session's inputs and decisions for the page: an array of `StoredStep` in page/data.js. */
#pragma once

#include "userspace/report/history.h"

/*
 * If the text of a flagged call, of its cause or of its result has been cut, reads it again into
 * `pool`. That pool is for these texts alone, so that other calls can't crowd them out.
 */
bool page_steps_favour_flagged(History *history, TextPool *pool, GError **error);

/* The history must have been loaded with a pool. */
void page_steps_append(GString *page, const History *history);
