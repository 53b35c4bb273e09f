/* The ways in which an option makes an act wider than its plain form, such as --delete or --public.
 */
#pragma once

#include "correlator/gate/consent/act.h"

/* Comparing a word with an act takes about as long as searching this much text. */
#define WORD_COST_BYTES 64

/* Whether the act has such an option, and the order that it carries out has no words for that. */
bool act_is_widened_unasked(const Act *act);
