/* The look-up's answer to the detection events of one variable. This file is portable. */
#ifndef QB_LOOKUP_ANSWER_H
#define QB_LOOKUP_ANSWER_H

#include "stage/record.h"

enum { QB_MOST_LOOKED_UP = 3 };

typedef struct qb_known_answer {
    u32 variables[QB_MOST_LOOKED_UP], count;
    u32 gap; /* As in a record. */
} qb_known_answer;

#endif
