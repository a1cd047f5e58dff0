/* Escalation: a first stage decodes every shot, and a second takes those that it leaves unsolved.
 */
#ifndef QB_COMPOSE_ESCALATE_H
#define QB_COMPOSE_ESCALATE_H

#include "stage/stage.h"

/* The stage whose counts of iterations and legs an escalated shot ends up with. */
typedef enum qb_whose_effort { QB_FIRST_EFFORT, QB_SECOND_EFFORT } qb_whose_effort;

/* The stages have the same model and the same kind of posteriors. An escalated shot gets the second
 * stage's answer. */
qb_status qb_escalate(qb_stage *first, qb_stage *second, qb_whose_effort effort, qb_arena *arena,
                      qb_stage **stage);

#endif
