/* How the shots that BP leaves unsolved are solved. */
#ifndef QB_OSD_SETTINGS_H
#define QB_OSD_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>

typedef enum qb_osd_method { QB_NO_OSD, QB_OSD_0, QB_OSD_CS, QB_LSD_0, QB_LSD_CS } qb_osd_method;

typedef struct qb_osd_settings {
    qb_osd_method method;
    size_t order; /* For a method that sweeps. */
} qb_osd_settings;

static inline bool qb_osd_is_localized(qb_osd_method method) {
    return method == QB_LSD_0 || method == QB_LSD_CS;
}

/* The same method with no combination sweep, which is what an order of 0 means, as in ldpc. */
static inline qb_osd_method qb_osd_without_sweep(qb_osd_method method) {
    return method == QB_OSD_CS ? QB_OSD_0 : method == QB_LSD_CS ? QB_LSD_0 : method;
}

static inline bool qb_osd_sweeps(qb_osd_method method) {
    return method != qb_osd_without_sweep(method);
}

#endif
