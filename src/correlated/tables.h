/* Builds the tables of links.h. */
#ifndef QB_CORRELATED_TABLES_H
#define QB_CORRELATED_TABLES_H

#include "correlated/halves.h"
#include "device/device.h"

/* Also gives the halves' models their priors: the marginals of the tables. `step_bits` is that of
 * the whole model. */
qb_status qb_tabulate_halves(const qb_halves *halves, int step_bits, qb_arena *arena,
                             qb_array *tables);

#endif
