#ifndef QB_BASE_CORES_H
#define QB_BASE_CORES_H

#include <stddef.h>

/* The cores that the process may use, by its affinity and its container's quota. */
size_t qb_usable_cores(void);

#endif
