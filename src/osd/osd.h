/* The stage of ordered-statistics decoding (OSD) and of its localized form (LSD), which runs on the
 * host. It starts from records that hold BP's posteriors, and solves each shot exactly with the
 * variables that BP found likeliest. The record of a shot that no errors can cause stays as it is.
 */
#ifndef QB_OSD_OSD_H
#define QB_OSD_OSD_H

#include "osd/solver.h"
#include "stage/stage.h"

/* `source` is the stage whose records this one will read. */
qb_status qb_osd_stage(const qb_stage *source, qb_osd_settings settings, size_t threads,
                       qb_arena *arena, qb_stage **stage);

#endif
