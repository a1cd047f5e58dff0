/* The resident kernel's text. */
#ifndef QB_GPU_SOURCE_H
#define QB_GPU_SOURCE_H

#include "gpu/plan.h"

/* The build embeds these from src/gpu/kernels. */
extern const char qb_resident_source[], qb_cuda_prelude[];

/* The macros that specialise the source for a plan. They hold numbers only. */
qb_status qb_write_defines(const qb_problem *problem, const qb_plan *plan, qb_text *text);

#endif
