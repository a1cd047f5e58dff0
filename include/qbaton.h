/* qbaton: Relay-BP, correlated, min-sum BP and BP+OSD decoders for quantum LDPC codes.
 *
 *     const char *dem = "error(0.1) D0 L0\n error(0.1) D0 D1\n error(0.1) D1";
 *     uint8_t shots[2] = {0x01, 0x03}, predictions[2];
 *     qb_model *model = NULL;
 *     qb_decoder *decoder = NULL;
 *     if (qb_model_from_dem(dem, strlen(dem), &model) ||
 *         qb_decoder_create(model, NULL, &decoder) ||
 *         qb_decode_batch(decoder, shots, 2, predictions))
 *         fprintf(stderr, "%s\n", qb_last_error());
 *     qb_decoder_free(decoder);
 *     qb_model_free(model);
 *
 * Bits are packed as in stim's b8 format: n bits take (n + 7) / 8 bytes, lowest bit first, and each
 * shot starts on a new byte. Padding bits are ignored when read and zero when written.
 *
 * The library never prints, exits or aborts. It copies what it needs from its arguments, and every
 * function named *_free accepts NULL.
 */
#ifndef QBATON_H
#define QBATON_H

#include <stddef.h>
#include <stdint.h>

#if defined(__GNUC__) && !defined(QB_NO_EXPORTS)
#define QB_API __attribute__((visibility("default")))
#else
#define QB_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ---- Version ---- */

#define QB_VERSION "0.2.0"

/* The version of the library in use, which may be newer than this header. */
QB_API const char *qb_version(void);

/* ---- Errors ---- */

/* These numbers never change. Later versions may add more. */
typedef enum qb_status {
    QB_OK = 0,
    QB_ERROR_INVALID = 1,        /* A malformed model, value or argument. */
    QB_ERROR_UNKNOWN_OPTION = 2, /* No option has this name. */
    QB_ERROR_LIMIT = 3,          /* The input is past a stated limit. */
    QB_ERROR_MEMORY = 4,         /* The host or the device is out of memory. */
    QB_ERROR_UNAVAILABLE = 5,    /* The back end cannot run on this machine. */
    QB_ERROR_UNSUPPORTED = 6,    /* The back end runs here, but cannot take this model. */
    QB_ERROR_DEVICE = 7,         /* A driver or a kernel compiler failed. */
    QB_ERROR_IO = 8,             /* A read or a write failed. */
    QB_ERROR_CANCELLED = 9       /* The progress callback asked to stop. */
} qb_status;

/* The cause and place of the failure that this thread's last call returned. The text is valid until
 * the thread's next call into the library. */
QB_API const char *qb_last_error(void);

/* ---- Models ---- */

/* Independent errors, each with a probability and the detectors and observables that it flips.
 * A model never changes, so any number of threads and decoders may share it. */
typedef struct qb_model qb_model;

/* Reads a stim detector error model. Errors are numbered in order, with loops unrolled. */
QB_API qb_status qb_model_from_dem(const char *text, size_t length, qb_model **model);

/* A binary matrix in compressed sparse columns. Column j has ones in the rows row_indices[k] for
 * column_starts[j] <= k < column_starts[j + 1], in any order. A row listed twice cancels. */
typedef struct qb_sparse_matrix {
    size_t rows;
    size_t columns;
    const size_t *column_starts;
    const uint32_t *row_indices;
} qb_sparse_matrix;

/* Makes a model with one error per column. `checks` has a row per detector, `priors` a probability
 * per column, and `observables`, which may be NULL, a row per observable. */
QB_API qb_status qb_model_from_matrices(const qb_sparse_matrix *checks, const double *priors,
                                        const qb_sparse_matrix *observables, qb_model **model);

/* Decoders made from the model keep working after it is freed. */
QB_API void qb_model_free(qb_model *model);

QB_API size_t qb_model_num_detectors(const qb_model *model);
QB_API size_t qb_model_num_observables(const qb_model *model);
QB_API size_t qb_model_num_errors(const qb_model *model);

/* The size of the graph that is decoded: equal errors make one variable, and errors that are
 * certain, impossible or undetectable make none. An edge joins a variable to a detector. */
QB_API size_t qb_model_num_variables(const qb_model *model);
QB_API size_t qb_model_num_edges(const qb_model *model);

/* ---- Options ---- */

/* A decoder's options, by name. docs/options.md describes them. */
typedef struct qb_options qb_options;

QB_API qb_status qb_options_create(qb_options **options);
QB_API void qb_options_free(qb_options *options);

/* Sets an option from text, such as ("algorithm", "bp"), ("num_sets", "60") or
 * ("gamma_dist_interval", "-0.24,0.66"). A refused value leaves the options as they were. */
QB_API qb_status qb_options_set(qb_options *options, const char *name, const char *value);

/* Sets an option that is a table ("explicit_gammas" or "detector_rounds") from rows * columns
 * numbers, row by row. */
QB_API qb_status qb_options_set_table(qb_options *options, const char *name, const double *values,
                                      size_t rows, size_t columns);

typedef struct qb_option_info {
    const char *name;
    const char *accepts;       /* The allowed values, in words. */
    const char *default_value; /* NULL if it has none, or if the help says what it depends on. */
    const char *help;
    const char *algorithms; /* Those that have it, between commas, or NULL if all have. */
} qb_option_info;

/* Lists the options from index 0, and returns NULL past the last. */
QB_API const qb_option_info *qb_option_at(size_t index);

/* ---- Decoders ---- */

/* A model prepared for one back end, with its scratch memory. One thread may use it at a time.
 * A shot's results depend only on the model, the options and the shot: never on the back end, the
 * device or the other shots in its batch. */
typedef struct qb_decoder qb_decoder;

/* `options` may be NULL for the defaults. A back end asked for by name is used or refused. */
QB_API qb_status qb_decoder_create(const qb_model *model, const qb_options *options,
                                   qb_decoder **decoder);
QB_API void qb_decoder_free(qb_decoder *decoder);

/* The back end in use (never "auto") and what it runs on. Both live as long as the decoder. */
QB_API const char *qb_decoder_backend(const qb_decoder *decoder);
QB_API const char *qb_decoder_device_name(const qb_decoder *decoder);

/* A GPU kernel's launch shape, for people to read; its form may change. NULL on other back ends. */
QB_API const char *qb_decoder_kernel_shape(const qb_decoder *decoder);

/* What preset auto chose, for people to read; its form may change. NULL with any other preset. */
QB_API const char *qb_decoder_recipe(const qb_decoder *decoder);

/* Why "auto" passed over a GPU that this machine has, or NULL if it did not. */
QB_API const char *qb_decoder_fallback_reason(const qb_decoder *decoder);

/* Called on the decoding thread, at most 20 times a second, with the shots of the current batch
 * that are done. Returning nonzero ends the batch with QB_ERROR_CANCELLED; the decoder stays
 * usable. The callback must not use the decoder. */
typedef int (*qb_progress_callback)(void *context, size_t shots_done);

/* A NULL callback turns progress reports off. */
QB_API void qb_decoder_set_progress(qb_decoder *decoder, qb_progress_callback callback,
                                    void *context);

/* Predicts the observable flips of each shot from its packed detection events. A shot that does not
 * converge is no error: it gets the first leg's guess, and qb_decode_detailed tells which did.
 * With OSD, that is only a shot that no errors can cause. */
QB_API qb_status qb_decode_batch(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                                 uint8_t *predictions);

/* Where results go: arrays of the caller's with an entry or a row per shot, or NULL for those not
 * wanted. Start from `qb_results results = {.size = sizeof results};`. Later versions may add
 * members at the end. */
typedef struct qb_results {
    size_t size;
    uint8_t *observables; /* Packed, a bit per observable. */
    uint8_t *errors;      /* Packed, a bit per error, in the caller's numbering. */
    double *posteriors;   /* ln(P(no error) / P(error)) per error, from the chosen leg. */
    uint8_t *converged;   /* 1 if the estimate explains the detection events, else 0. */
    uint32_t *iterations; /* Summed over the legs or, with chains, along the deepest that counts. */
    uint32_t *legs;       /* Legs run, the first included. */
    double *weight;       /* ln(P(likeliest error pattern) / P(estimate)), from the priors. */
    uint32_t *solutions;  /* Legs that ended with an explanation of the detection events. */
    /* The weight of the lightest solution with another prediction, less that of the estimate.
     * Infinite if all legs' solutions agree, and 0 if no leg found one. Small means in doubt. */
    double *gap;
} qb_results;

/* After a failure the arrays' contents are unspecified. */
QB_API qb_status qb_decode_detailed(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                                    const qb_results *results);

/* The same, with the shots and the results' arrays in the memory of the decoder's CUDA device. It
 * waits for the work in the legacy default stream first, and returns when the results are there.
 * Other back ends fail with QB_ERROR_UNSUPPORTED. OSD copies only its own shots to the host. */
QB_API qb_status qb_decode_on_device(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                                     const qb_results *results);

/* ---- Priors for each shot ---- */

/* Probabilities in [0, 1] for the model's errors, in the caller's numbering, with a row for each
 * shot. Set `values` or `float_values`.
 * - Dense: leave `row_starts` and `errors` NULL. A row has a value for every error.
 * - Sparse: shot i gives errors[k] the k-th value, for row_starts[i] <= k < row_starts[i + 1], and
 *   its errors must rise. Every other error keeps the model's probability.
 * Start from `qb_priors priors = {.size = sizeof priors};`. Later versions may add members at the
 * end. */
typedef struct qb_priors {
    size_t size;
    const double *values;
    const float *float_values;
    const size_t *row_starts;
    const uint32_t *errors;
} qb_priors;

/* These do what qb_decode_detailed and qb_decode_on_device do, with each shot's own priors, or with
 * the model's if `priors` is NULL. Dense priors lie where the shots do, and sparse ones always in
 * the host's memory. A decoder's first call with priors prepares it for them, which takes about as
 * long as qb_decoder_create. */
QB_API qb_status qb_decode_with_priors(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                                       const qb_priors *priors, const qb_results *results);
QB_API qb_status qb_decode_on_device_with_priors(qb_decoder *decoder, const uint8_t *shots,
                                                 size_t num_shots, const qb_priors *priors,
                                                 const qb_results *results);

/* ---- Real time ---- */

/* Readies the decoder for calls like the one that has these arguments, with up to as many shots. It
 * compiles every kernel that such calls could need, which on a GPU may take seconds, and one that
 * ends small batches sooner. `priors` may be NULL. The results' arrays are left unspecified. */
QB_API qb_status qb_prepare(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                            const qb_priors *priors, const qb_results *results);
QB_API qb_status qb_prepare_on_device(qb_decoder *decoder, const uint8_t *shots, size_t num_shots,
                                      const qb_priors *priors, const qb_results *results);

/* The decoder's windows and its model's rounds. All three are 0 if it has no windows. */
QB_API size_t qb_decoder_window(const qb_decoder *decoder);
QB_API size_t qb_decoder_commit(const qb_decoder *decoder);
QB_API size_t qb_decoder_num_rounds(const qb_decoder *decoder);

/* Writes each detector's round, counting from 0. The decoder must have windows. */
QB_API qb_status qb_decoder_detector_rounds(const qb_decoder *decoder, uint32_t *rounds);

/* Shots that are decoded in step, as their rounds arrive. If the model's middle rounds repeat, a
 * stream may run for any number of them, and its answer is that of a batch on the model of that
 * length. One thread at a time may use a decoder and its streams, which may outlive it.
 * docs/streams.md says more. */
typedef struct qb_stream qb_stream;

/* The decoder must have windows. This compiles and allocates what the stream will need. */
QB_API qb_status qb_stream_open(qb_decoder *decoder, size_t num_shots, qb_stream **stream);
QB_API void qb_stream_free(qb_stream *stream);

/* The number of detectors that the next qb_stream_push takes, and that qb_stream_finish does. */
QB_API size_t qb_stream_round_size(const qb_stream *stream);
QB_API size_t qb_stream_last_round_size(const qb_stream *stream);

/* Gives every shot one more round: a packed row of that round's detection events, in the model's
 * order. If this completes a window, the call decodes it. After a failure the round is not taken.
 * The last round goes to qb_stream_finish, which commits all that is left. */
QB_API qb_status qb_stream_push(qb_stream *stream, const uint8_t *events, size_t num_detectors);
QB_API qb_status qb_stream_finish(qb_stream *stream, const uint8_t *events, size_t num_detectors);

/* Writes each shot's results for the rounds that are committed so far. `errors`, `posteriors` and
 * `weight` must be NULL. */
QB_API qb_status qb_stream_read(const qb_stream *stream, const qb_results *results);
QB_API size_t qb_stream_committed_rounds(const qb_stream *stream);

/* Starts anew, with no rounds. */
QB_API void qb_stream_reset(qb_stream *stream);

/* ---- Sampling ---- */

/* A seed names an endless row of shots from the model. Shot i is the same on every back end and
 * device, however the row is cut into calls. This writes `num_shots` of them from `first_shot` on:
 * their packed detection events and, unless that is NULL, their packed true observable flips. */
QB_API qb_status qb_model_sample(const qb_model *model, uint64_t seed, uint64_t first_shot,
                                 size_t num_shots, uint8_t *shots, uint8_t *observables);

/* Bin k holds the gaps from k / 2 up to the next bin's. The last holds all that are larger too. */
#define QB_GAP_BINS 128

/* Start from `qb_counts counts = {.size = sizeof counts};`. Later versions may add members at the
 * end. */
typedef struct qb_counts {
    size_t size;
    uint64_t failures; /* Shots with a wrong prediction, whether they converged or not. */
    uint64_t unconverged, unconverged_failures;
    /* An array of the caller's, or NULL. It receives the indices of the first failures: the lesser
     * of `failures` and `failing_capacity`. */
    uint64_t *failing_shots;
    size_t failing_capacity;

    /* The caller may set these three, to post-select. A shot is discarded if a detector of the
     * first packed mask fires, if an observable of the second is predicted wrongly, or if its gap
     * is below `min_gap`. It then counts in `discards` and nowhere else. A NULL mask is empty. */
    const uint8_t *postselected_detectors, *postselected_observables;
    double min_gap;
    uint64_t discards;
    /* Two arrays of the caller's with QB_GAP_BINS entries, or both NULL. They receive the numbers
     * of kept shots and of failures in each bin of the gap. */
    uint64_t *gap_shots, *gap_failures;
} qb_counts;

/* Decodes the shots that qb_model_sample would write, and sets the counts. A GPU samples them
 * itself. */
QB_API qb_status qb_count_failures(qb_decoder *decoder, uint64_t seed, uint64_t first_shot,
                                   size_t num_shots, qb_counts *counts);

/* ---- Back ends ---- */

/* Lists the back ends from index 0, GPUs first, and returns NULL past the last. */
QB_API const char *qb_backend_at(size_t index);

/* Succeeds if the back end can run on this machine, and then describes its devices in at most
 * `capacity` bytes with the closing NUL: a line each, in the order of the option "device".
 * `devices` may be NULL if `capacity` is 0. */
QB_API qb_status qb_backend_probe(const char *name, char *devices, size_t capacity);

#ifdef __cplusplus
}
#endif

#endif
