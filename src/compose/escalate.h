/* Escalation: a first stage decodes every shot, and a second takes those that it leaves unsolved.
 */
#ifndef QB_COMPOSE_ESCALATE_H
#define QB_COMPOSE_ESCALATE_H

#include "stage/stage.h"

/* The stages have the same model and the same kind of posteriors. An escalated shot gets the second
 * stage's answer, and keeps the first stage's counts of iterations and legs. */
qb_status qb_escalate(qb_stage *first, qb_stage *second, qb_arena *arena, qb_stage **stage);

#endif
