/* Prints the detector coordinates of each DEM on standard input, where a NUL byte ends each one.
 * A model's output is one line of JSON, with a list of numbers for each detector. */
#include "model/model.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void print_points(const qb_point *points, size_t count) {
    printf("[");
    for (size_t detector = 0; detector < count; detector++) {
        printf("%s[", detector ? "," : "");
        for (size_t axis = 0; points && axis < points[detector].count; axis++)
            printf("%s%.17g", axis ? "," : "", points[detector].values[axis]);
        printf("]");
    }
    printf("]\n");
}

static qb_status print_model(const char *text) {
    qb_model *model;
    QB_TRY(qb_model_from_dem(text, strlen(text), &model));
    qb_arena arena = {0};
    qb_point *points;
    const qb_status status =
        qb_unroll_coordinates(&model->coordinates, model->num_detectors, &arena, &points);
    if (status == QB_OK)
        print_points(points, model->num_detectors);
    qb_arena_free(&arena);
    qb_model_free(model);
    return status;
}

int main(void) {
    char *text = NULL;
    size_t capacity = 0;
    qb_status status = QB_OK;
    while (status == QB_OK && getdelim(&text, &capacity, 0, stdin) > 0)
        status = print_model(text);
    free(text);
    if (status != QB_OK)
        fprintf(stderr, "%s\n", qb_last_error());
    return status != QB_OK;
}
