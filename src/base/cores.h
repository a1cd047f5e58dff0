#ifndef QB_BASE_CORES_H
#define QB_BASE_CORES_H

#include <stddef.h>

/* How many cores the process can use, given its affinity mask and its container's quota. The answer
 * is at least 1. */
size_t qb_usable_cores(void);

#endif
