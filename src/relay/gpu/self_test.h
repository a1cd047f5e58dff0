/* A newly compiled kernel must give the reference's results before it is trusted with shots. */
#ifndef QB_RELAY_GPU_SELF_TEST_H
#define QB_RELAY_GPU_SELF_TEST_H

#include "relay/gpu/loaded.h"

/* It uses the device's queue 0, so no other thread may be using that. */
qb_status qb_self_test(qb_loaded_kernel *loaded, const qb_problem *problem);

#endif
