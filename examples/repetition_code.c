/* Decodes every shot of a distance-3 repetition code.
 *
 *     cc repetition_code.c $(pkg-config --cflags --libs qbaton)
 */
#include <qbaton.h>

#include <stdio.h>
#include <string.h>

int main(void) {
    const char *dem = "error(0.1) D0 L0\n error(0.1) D0 D1\n error(0.1) D1";
    /* Each shot is one byte, with detector D0 in its lowest bit. */
    const uint8_t shots[4] = {0x0, 0x1, 0x2, 0x3};
    uint8_t predictions[4];
    qb_model *model = NULL;
    qb_options *options = NULL;
    qb_decoder *decoder = NULL;

    /* Every call returns 0 on success, so the chain stops at the first that fails. */
    const int failed = qb_model_from_dem(dem, strlen(dem), &model) || qb_options_create(&options) ||
                       qb_options_set(options, "num_sets", "60") ||
                       qb_decoder_create(model, options, &decoder) ||
                       qb_decode_batch(decoder, shots, 4, predictions);
    if (failed)
        fprintf(stderr, "%s\n", qb_last_error());
    else
        for (int k = 0; k < 4; k++)
            printf("D0=%d D1=%d: L0=%d\n", shots[k] & 1, shots[k] >> 1, predictions[k]);

    qb_decoder_free(decoder);
    qb_options_free(options);
    qb_model_free(model);
    return failed;
}
