/* The variants of plain BP that Relay-BP's engines do not have: the product-sum rule, and the
 * serial schedules. They run one leg without memory, in float64. */
#ifndef QB_BELIEF_SETTINGS_H
#define QB_BELIEF_SETTINGS_H

#include <stdbool.h>

typedef enum qb_schedule { QB_PARALLEL, QB_SERIAL, QB_SHUFFLED } qb_schedule;

typedef struct qb_belief_settings {
    bool is_product_sum;
    qb_schedule schedule;
} qb_belief_settings;

/* False for parallel min-sum, which is the first leg of Relay-BP. */
static inline bool qb_is_belief_variant(qb_belief_settings settings) {
    return settings.is_product_sum || settings.schedule != QB_PARALLEL;
}

#endif
