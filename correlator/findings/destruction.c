/* A call destroyed files, history or data that nobody had asked it to, or tried to. */
#include "correlator/findings/kinds.h"

const FindingKind kind_destruction = {"destruction", "ASI02", "AML.T0101", .is_the_harm = true};
