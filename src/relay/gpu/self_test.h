#ifndef QB_RELAY_GPU_SELF_TEST_H
#define QB_RELAY_GPU_SELF_TEST_H

#include "api/backend.h"

/* Decodes a few shots of the problem, with short legs, and fails unless every bit is the
 * reference's. This tests the very kernel and tables that the user's shots will meet. */
qb_status qb_self_test(qb_engine *engine, const qb_problem *problem);

#endif
