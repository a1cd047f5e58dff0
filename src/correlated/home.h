/* Moves each batch once to where all of correlated decoding's steps will run. */
#ifndef QB_CORRELATED_HOME_H
#define QB_CORRELATED_HOME_H

#include "stage/stage.h"

/* That is the device if there is one, unless the steps need the host: to write posteriors, or to
 * make floating-point priors for a device without doubles. The passes still decode on the device.
 */
qb_status qb_keep_in_one_space(qb_stage *inner, const qb_device *device, qb_arena *arena,
                               qb_stage **stage);

#endif
