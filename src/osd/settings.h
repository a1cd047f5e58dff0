/* How the shots that BP leaves unsolved are solved. */
#ifndef QB_OSD_SETTINGS_H
#define QB_OSD_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

/* In the order of the words of the option osd_method. */
typedef enum qb_osd_method {
    QB_NO_OSD,
    QB_OSD_0,
    QB_OSD_CS,
    QB_LSD_0,
    QB_LSD_CS,
    QB_OSD_E,
    QB_LSD_E
} qb_osd_method;

enum { QB_MOST_EXHAUSTIVE_ORDER = 24 };

typedef struct qb_osd_settings {
    qb_osd_method method;
    size_t order; /* For a method that sweeps. */
} qb_osd_settings;

static inline bool qb_osd_is_localized(qb_osd_method method) {
    return method == QB_LSD_0 || method == QB_LSD_CS || method == QB_LSD_E;
}

static inline bool qb_osd_is_exhaustive(qb_osd_method method) {
    return method == QB_OSD_E || method == QB_LSD_E;
}

/* The same method with no sweep of either kind, which is what an order of 0 means, as in ldpc. */
static inline qb_osd_method qb_osd_without_sweep(qb_osd_method method) {
    return method == QB_NO_OSD ? method : qb_osd_is_localized(method) ? QB_LSD_0 : QB_OSD_0;
}

static inline bool qb_osd_sweeps(qb_osd_method method) {
    return method != qb_osd_without_sweep(method);
}

#endif
