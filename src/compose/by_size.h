/* A choice between two stages that give the same answers, by which is faster for a batch's size. */
#ifndef QB_COMPOSE_BY_SIZE_H
#define QB_COMPOSE_BY_SIZE_H

#include "stage/stage.h"

/* Batches of up to `few` shots go to `for_few`. */
qb_status qb_choose_by_size(size_t few, qb_stage *for_few, qb_stage *for_many, qb_arena *arena,
                            qb_stage **stage);

#endif
