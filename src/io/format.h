/* Stim's six formats for files of shots, and the formats of priors. docs/cli.md describes them. */
#ifndef QB_IO_FORMAT_H
#define QB_IO_FORMAT_H

#include "base/text.h"

typedef enum qb_format {
    QB_FORMAT_01,
    QB_FORMAT_B8,
    QB_FORMAT_R8,
    QB_FORMAT_PTB64,
    QB_FORMAT_HITS,
    QB_FORMAT_DETS
} qb_format;

#define QB_FORMAT_NAMES "01, b8, r8, ptb64, hits or dets"

enum {
    QB_PTB64_SHOTS = 64,  /* ptb64 stores shots in groups of this many. */
    QB_R8_FULL_RUN = 255, /* In r8, this byte means 255 zeros with no 1 after them. */
};

static inline bool qb_format_is_text(qb_format format) {
    return format == QB_FORMAT_01 || format == QB_FORMAT_HITS || format == QB_FORMAT_DETS;
}

static inline bool qb_parse_format(qb_span name, qb_format *format) {
    static const char *const NAMES[] = {"01", "b8", "r8", "ptb64", "hits", "dets"};
    for (*format = QB_FORMAT_01; *format <= QB_FORMAT_DETS; ++*format)
        if (qb_span_is(name, NAMES[*format]))
            return true;
    return false;
}

typedef enum qb_priors_format { QB_PRIORS_TEXT, QB_PRIORS_F32, QB_PRIORS_F64 } qb_priors_format;

#define QB_PRIORS_FORMAT_NAMES "text, f32 or f64"

static inline bool qb_parse_priors_format(qb_span name, qb_priors_format *format) {
    static const char *const NAMES[] = {"text", "f32", "f64"};
    for (*format = QB_PRIORS_TEXT; *format <= QB_PRIORS_F64; ++*format)
        if (qb_span_is(name, NAMES[*format]))
            return true;
    return false;
}

#endif
