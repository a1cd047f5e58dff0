/* What the programs that time calls from C have in common. */
#ifndef QB_BENCH_TIMER_H
#define QB_BENCH_TIMER_H

#include "base/clock.h"

#include <qbaton.h>
#include <stdio.h>
#include <stdlib.h>

static inline void require(int holds, const char *what) {
    if (holds)
        return;
    fprintf(stderr, "%s\n", what);
    exit(1);
}

static inline void check(qb_status status) {
    require(status == QB_OK, qb_last_error());
}

static inline void *read_file(const char *path, size_t *bytes) {
    FILE *file = fopen(path, "rb");
    require(file && !fseek(file, 0, SEEK_END), path);
    *bytes = (size_t)ftell(file);
    void *content = malloc(*bytes);
    require(content && !fseek(file, 0, SEEK_SET) && fread(content, *bytes, 1, file) &&
                !fclose(file),
            path);
    return content;
}

static inline void write_file(const char *path, const void *content, size_t bytes) {
    FILE *file = fopen(path, "wb");
    require(file && fwrite(content, bytes, 1, file) && !fclose(file), path);
}

/* `settings` are options' names and values in turn, up to a NULL. The caller frees the model. */
static inline qb_decoder *make_decoder(const char *path, char **settings, qb_model **model) {
    size_t bytes;
    char *text = read_file(path, &bytes);
    qb_options *options;
    qb_decoder *decoder;
    check(qb_model_from_dem(text, bytes, model));
    check(qb_options_create(&options));
    for (; settings[0] && settings[1]; settings += 2)
        check(qb_options_set(options, settings[0], settings[1]));
    check(qb_decoder_create(*model, options, &decoder));
    qb_options_free(options);
    free(text);
    return decoder;
}

#endif
