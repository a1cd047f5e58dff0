/* Finds the likeliest logical class for the detection events of each single variable, by summing
 * the odds of all small sets of variables that cause those events. */
#ifndef QB_LOOKUP_LIKELIEST_H
#define QB_LOOKUP_LIKELIEST_H

#include "lookup/answer.h"
#include "model/symptom_index.h"

/* `index` is by detectors alone. Sets answers[v] for each variable v that it finds, to the lightest
 * set in the likeliest class. The model is a graph in the sense of qb_graph_of. */
qb_status qb_find_likeliest(const qb_model *model, const qb_symptom_index *index,
                            qb_known_answer *answers);

#endif
