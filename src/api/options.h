/* Questions about the user's options. recipe.h says what the options come to. */
#ifndef QB_API_OPTIONS_H
#define QB_API_OPTIONS_H

#include "base/memory.h"

#include <stdbool.h>

/* Whether the chosen algorithm has the option of this index. */
bool qb_options_include(const qb_options *options, size_t index);

/* What that option is if it is not given, under the chosen algorithm and preset, or NULL. */
const char *qb_options_default(const qb_options *options, size_t index);

#endif
