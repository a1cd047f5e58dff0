/* The predict and count_mistakes commands, which stream shots through the decoder in batches. */
#include "api/option_values.h"
#include "base/bits.h"
#include "base/clock.h"
#include "cli/commands.h"
#include "cli/inputs.h"
#include "cli/output.h"
#include "cli/progress.h"
#include "cli/shot_file.h"
#include "io/shot_writer.h"

#include <errno.h>
#include <string.h>

/* The first batch is small, so that the first results come soon. Later ones grow, because every
 * batch ends with its slowest shots running on their own, which can take seconds. They stop growing
 * at the largest size, or once a batch takes SLOW_BATCH_SECONDS. */
enum { FIRST_BATCH = 1024, LARGEST_BATCH = 1 << 20, BATCH_BYTES = 64 << 20 };
static const double SLOW_BATCH_SECONDS = 30;

/* The program warns if it has counted this many mistakes and no true observable ever flipped. */
enum { SUSPICIOUS_MISTAKES = 10 };

/* It also warns if more than one shot in a hundred is unconverged, and enough of them to be no
 * accident. python/qbaton/_convergence.py applies the same rule. */
enum { SHOTS_PER_UNCONVERGED = 100, FEWEST_UNCONVERGED = 10 };

/* Everything that one run of predict or count_mistakes holds. */
typedef struct decode_run {
    const arguments *given;
    qb_arena arena;
    qb_model *model;
    qb_decoder *decoder;
    size_t detectors, observables;
    shot_file events, truths; /* The detection events (--in) and the true observables (--obs_in). */
    shot_file priors;
    output outputs[NUM_OUTPUTS];

    /* The arrays of one batch, with room for `capacity` shots. */
    size_t capacity;
    uint8_t *shots, *converged;
    uint8_t *actual, *predicted; /* The true and the predicted observables. */
    double *gaps;
    /* A batch is decoded in parts if an input pauses or its priors fill their reader. These count
     * its shots that have been read, whose priors have too, and that are decoded and written. */
    size_t arrived, with_priors, decoded, answered;
    qb_status pause_status; /* The outcome of what was done during the last pause. */
    double batch_seconds;

    /* The totals of the whole run. */
    progress progress;
    size_t total, mistakes, unconverged;
    bool truth_has_flips; /* Whether any true observable has been 1. */
    double decoding_seconds;
} decode_run;

/* Opens one output, and refuses it if it would overwrite an input. */
static qb_status open_checked_output(const arguments *given, output *out, const char *path) {
    const char *const others[] = {given->dem, given->obs_in, given->priors, given->explicit_gammas,
                                  given->detector_rounds};
    QB_TRY(open_output(out, path));
    bool replaces_input = would_replace(out, given->in);
    for (size_t k = 0; k < QB_COUNT_OF(others); k++)
        replaces_input |= others[k] && would_replace(out, others[k]);
    QB_REQUIRE(!replaces_input, QB_ERROR_INVALID, "the output %s and an input are the same file",
               path);
    return QB_OK;
}

static qb_status open_outputs(decode_run *self) {
    static const char *const FLAGS[NUM_OUTPUTS] = {"--out", "--converged_out", "--gap_out"};
    const char *const paths[NUM_OUTPUTS] = {self->given->out, self->given->converged_out,
                                            self->given->gap_out};
    for (size_t k = 0; k < NUM_OUTPUTS; k++) {
        const char *target = self->outputs[k].target;
        if (k == MAIN_OUTPUT || paths[k])
            QB_TRY(open_checked_output(self->given, &self->outputs[k], paths[k]));
        for (size_t earlier = 0; earlier < k; earlier++)
            QB_REQUIRE(!target[0] || strcmp(target, self->outputs[earlier].target) != 0,
                       QB_ERROR_INVALID, "%s and %s are the same file", FLAGS[earlier], FLAGS[k]);
    }
    return QB_OK;
}

static qb_status open_files(decode_run *self) {
    const arguments *given = self->given;
    const size_t appended = given->in_includes_appended_observables ? self->observables : 0;
    QB_TRY(open_shot_file(&self->events, given->in,
                          (qb_shot_layout){given->in_format, self->detectors, appended,
                                           self->observables - appended}));
    if (given->obs_in)
        QB_TRY(open_shot_file(&self->truths, given->obs_in,
                              (qb_shot_layout){given->obs_in_format, 0, self->observables, 0}));
    if (given->priors)
        QB_TRY(open_priors_file(&self->priors, given->priors,
                                (qb_priors_layout){given->priors_format,
                                                   qb_model_num_errors(self->model), LARGEST_BATCH,
                                                   BATCH_BYTES / sizeof(double)}));
    return open_outputs(self);
}

/* Builds the decoder, opens the files and allocates one batch's arrays. */
static qb_status prepare(decode_run *self) {
    QB_TRY(load_model(self->given->dem, &self->model));
    QB_TRY(load_tables(self->given));
    self->detectors = qb_model_num_detectors(self->model);
    self->observables = qb_model_num_observables(self->model);
    QB_REQUIRE(self->observables || self->given->command != COUNT_MISTAKES, QB_ERROR_INVALID,
               "%s has no observables, so no prediction could be a mistake", self->given->dem);
    QB_TRY(qb_decoder_create(self->model, self->given->options, &self->decoder));
    if (qb_decoder_fallback_reason(self->decoder))
        fprintf(stderr, "qbaton: using backend %s instead of %s\n",
                qb_decoder_backend(self->decoder), qb_decoder_fallback_reason(self->decoder));
    QB_TRY(open_files(self));

    const size_t shot_bytes = qb_bytes_for(self->detectors);
    const size_t row_bytes = qb_bytes_for(self->observables);
    self->capacity = qb_round_up(
        qb_min(LARGEST_BATCH, BATCH_BYTES / (shot_bytes + 2 * row_bytes + 1 + sizeof(double))),
        QB_PTB64_SHOTS);
    QB_TAKE(&self->arena, self->shots, self->capacity * shot_bytes);
    QB_TAKE(&self->arena, self->actual, self->capacity * row_bytes);
    QB_TAKE(&self->arena, self->predicted, self->capacity * row_bytes);
    QB_TAKE(&self->arena, self->converged, self->capacity);
    if (self->given->gap_out)
        QB_TAKE(&self->arena, self->gaps, self->capacity);
    return QB_OK;
}

/* Gaps are multiples of 2^-20, so seven decimals tell any two apart. */
static qb_status write_gaps(FILE *file, const double *gaps, size_t count) {
    for (size_t shot = 0; shot < count; shot++)
        fprintf(file, "%.7f\n", gaps[shot]);
    QB_REQUIRE(fflush(file) == 0 && !ferror(file), QB_ERROR_IO, "could not write: %s",
               strerror(errno));
    return QB_OK;
}

static qb_status write_results(decode_run *self, const qb_results *results, size_t count) {
    const output *out = &self->outputs[MAIN_OUTPUT], *converged = &self->outputs[CONVERGED_OUTPUT],
                 *gaps = &self->outputs[GAP_OUTPUT];
    if (self->given->command == PREDICT) {
        if (out->file == stdout)
            clear_progress(&self->progress);
        QB_TRY(with_file_name(out->name,
                              qb_write_shots(out->file, self->given->out_format,
                                             results->observables, self->observables, count)));
    }
    if (converged->file)
        QB_TRY(with_file_name(converged->name, qb_write_shots(converged->file, QB_FORMAT_01,
                                                              results->converged, 1, count)));
    return results->gap ? with_file_name(gaps->name, write_gaps(gaps->file, results->gap, count))
                        : QB_OK;
}

/* Where the results go for the batch's shots from `first` on. */
static qb_results results_from(const decode_run *self, size_t first) {
    return (qb_results){.size = sizeof(qb_results),
                        .observables = self->predicted + first * qb_bytes_for(self->observables),
                        .converged = self->converged + first,
                        .gap = self->gaps ? self->gaps + first : NULL};
}

/* Decodes the shots that have arrived, or with --priors those whose priors have too. */
static qb_status decode_ready_shots(decode_run *self) {
    qb_priors_reader *reader = self->priors.priors_reader;
    qb_priors priors;
    const size_t first = self->decoded;
    const size_t count = reader ? qb_take_priors(reader, &priors) : self->arrived - first;
    const qb_results results = results_from(self, first);
    const double start = qb_seconds();
    QB_TRY(qb_decode_with_priors(self->decoder, self->shots + first * qb_bytes_for(self->detectors),
                                 count, reader ? &priors : NULL, &results));
    self->batch_seconds += qb_seconds() - start;
    self->decoded += count;
    self->progress.shots_before += count;
    return QB_OK;
}

/* Decodes the shots that are ready, and writes the results that make whole groups of `group`. */
static qb_status answer(decode_run *self, size_t group) {
    QB_TRY(decode_ready_shots(self));
    const size_t first = self->answered;
    const qb_results results = results_from(self, first);
    self->answered = self->decoded - self->decoded % group;
    return self->answered > first ? write_results(self, &results, self->answered - first) : QB_OK;
}

/* Whether any shot's results can be seen before the run ends. If not, pauses need no answer. */
static bool has_live_output(const decode_run *self) {
    for (size_t k = 0; k < NUM_OUTPUTS; k++)
        if (self->outputs[k].file && !self->outputs[k].target[0] &&
            (k != MAIN_OUTPUT || self->given->command == PREDICT))
            return true;
    return false;
}

static qb_status answer_during_pause(void *context) {
    decode_run *self = context;
    if (has_live_output(self))
        self->pause_status =
            answer(self, self->given->out_format == QB_FORMAT_PTB64 ? QB_PTB64_SHOTS : 1);
    return self->pause_status;
}

static qb_status refuse_shorter(const shot_file *shorter, size_t shots, const shot_file *longer) {
    return QB_FAIL(QB_ERROR_INVALID, "%s ends after %zu shots, but %s has more", shorter->name,
                   shots, longer->name);
}

static qb_status read_priors_row(decode_run *self, bool *found) {
    const qb_status status = qb_read_priors(self->priors.priors_reader, found);
    QB_TRY(self->pause_status);
    return with_file_name(self->priors.name, status);
}

/* Reads the priors of the shots that have arrived. */
static qb_status read_priors(decode_run *self) {
    for (; self->given->priors && self->with_priors < self->arrived; self->with_priors++) {
        bool found;
        if (qb_priors_reader_is_full(self->priors.priors_reader))
            QB_TRY(decode_ready_shots(self));
        QB_TRY(read_priors_row(self, &found));
        if (!found)
            return refuse_shorter(&self->priors, self->total + self->with_priors, &self->events);
    }
    return QB_OK;
}

static qb_status require_end_of_priors(decode_run *self) {
    bool found = false;
    if (self->given->priors)
        QB_TRY(read_priors_row(self, &found));
    return found ? refuse_shorter(&self->events, self->total, &self->priors) : QB_OK;
}

/* The priors are read even if no answer is due, because the events may have paused only because
 * their writer is held up by a full pipe of priors. */
static qb_status catch_up_during_pause(void *context) {
    decode_run *self = context;
    self->pause_status = read_priors(self);
    QB_TRY(self->pause_status);
    return answer_during_pause(self);
}

static qb_status read_batch(decode_run *self, size_t wanted) {
    const qb_status status =
        qb_read_shots(self->events.reader, self->shots, self->actual, wanted, &self->arrived);
    QB_TRY(self->pause_status);
    QB_REQUIRE(status != QB_ERROR_INVALID, status,
               "%s: %s (the model has %zu detectors and %zu observables, and "
               "--in_includes_appended_observables is %s)",
               self->events.name, qb_last_error(), self->detectors, self->observables,
               self->given->in_includes_appended_observables ? "given" : "not given");
    return with_file_name(self->events.name, status);
}

static qb_status read_truths(decode_run *self, size_t wanted) {
    size_t rows;
    QB_TRY(with_file_name(self->truths.name,
                          qb_read_shots(self->truths.reader, NULL, self->actual, wanted, &rows)));
    if (rows < self->arrived)
        return refuse_shorter(&self->truths, self->total + rows, &self->events);
    if (rows > self->arrived)
        return refuse_shorter(&self->events, self->total + self->arrived, &self->truths);
    return QB_OK;
}

static void add_batch_to_totals(decode_run *self) {
    const size_t bytes = qb_bytes_for(self->observables);
    const bool counting = self->given->command == COUNT_MISTAKES;
    for (size_t shot = 0; shot < self->arrived; shot++) {
        self->unconverged += !self->converged[shot];
        self->mistakes += counting && memcmp(self->predicted + shot * bytes,
                                             self->actual + shot * bytes, bytes) != 0;
    }
    for (size_t k = 0; counting && k < self->arrived * bytes; k++)
        self->truth_has_flips |= self->actual[k] != 0;
    self->total += self->arrived;
    self->decoding_seconds += self->batch_seconds;
}

static qb_status decode_all(decode_run *self) {
    self->progress = start_progress();
    qb_decoder_set_progress(self->decoder, show_progress, &self->progress);
    self->events.on_pause = catch_up_during_pause;
    self->priors.on_pause = answer_during_pause;
    self->events.context = self->priors.context = self;
    for (size_t wanted = qb_min(FIRST_BATCH, self->capacity);;) {
        self->with_priors = self->decoded = self->answered = 0;
        self->batch_seconds = 0;
        QB_TRY(read_batch(self, wanted));
        QB_TRY(read_priors(self));
        QB_TRY(answer(self, 1));
        if (self->truths.reader)
            QB_TRY(read_truths(self, wanted));
        add_batch_to_totals(self);
        if (self->arrived < wanted)
            return require_end_of_priors(self);
        show_progress(&self->progress, 0);
        if (self->batch_seconds < SLOW_BATCH_SECONDS)
            wanted = qb_min(4 * wanted, self->capacity);
    }
}

/* Warns about runs that are valid, but that usually come from a wrong file or flag. */
static void warn_of_suspicious_input(const decode_run *self) {
    const shot_file *truths = self->truths.reader ? &self->truths : &self->events;
    if (!self->total)
        fprintf(stderr, "qbaton: warning: %s has no shots\n", self->events.name);
    if (!self->observables)
        fprintf(stderr, "qbaton: warning: %s has no observables, so the predictions are empty\n",
                self->given->dem);
    if (self->mistakes >= SUSPICIOUS_MISTAKES && !self->truth_has_flips)
        fprintf(stderr,
                "qbaton: warning: %s never flips an observable; was it written without them?\n",
                truths->name);
}

static void report_unconverged(const decode_run *self) {
    if (!self->unconverged)
        return;
    fprintf(stderr, "qbaton: %zu of %zu shots did not converge; their predictions are guesses\n",
            self->unconverged, self->total);
    const qb_options *options = self->given->options;
    /* Plain BP is chosen as a baseline or as a first stage, and is expected to leave shots. */
    if (self->unconverged < FEWEST_UNCONVERGED ||
        self->unconverged * SHOTS_PER_UNCONVERGED <= self->total ||
        qb_option_value(options, ALGORITHM).whole == BP)
        return;
    const bool always_converges = qb_option_value(options, OSD_METHOD).whole != QB_NO_OSD ||
                                  qb_option_value(options, PRESET).whole == AUTO;
    const char *advice =
        always_converges
            ? "This decoder solves every shot that the model's errors can cause, so these shots do "
              "not fit the model"
            : "Use --preset auto, which solves every shot that the model's errors can cause";
    if (qb_decoder_window(self->decoder))
        advice =
            "A window may have committed errors that leave a later one no solution. If "
            "--window 0 solves these shots, use longer windows; if not, they do not fit the model";
    fprintf(stderr, "qbaton: warning: %.1f%% of the shots did not converge. %s\n",
            100.0 * (double)self->unconverged / (double)self->total, advice);
}

/* Publishes the outputs of a run that succeeded, and prints its warnings and summary. */
static qb_status finish(decode_run *self) {
    if (self->given->command == COUNT_MISTAKES)
        fprintf(self->outputs[MAIN_OUTPUT].file, "%zu / %zu\n", self->mistakes, self->total);
    for (size_t k = 0; k < NUM_OUTPUTS; k++)
        QB_TRY(close_output(&self->outputs[k]));
    for (size_t k = 0; k < NUM_OUTPUTS; k++)
        QB_TRY(publish_output(&self->outputs[k]));
    warn_of_suspicious_input(self);
    report_unconverged(self);
    if (self->given->time)
        fprintf(stderr, "qbaton: decoded %zu shots in %.3g s (%.0f shots/s) on backend %s: %s\n",
                self->total, self->decoding_seconds,
                self->total ? (double)self->total / self->decoding_seconds : 0,
                qb_decoder_backend(self->decoder), qb_decoder_device_name(self->decoder));
    return QB_OK;
}

qb_status run_decode(const arguments *given) {
    decode_run self = {.given = given};
    qb_status status = prepare(&self);
    if (status == QB_OK)
        status = decode_all(&self);
    clear_progress(&self.progress);
    if (status == QB_OK)
        status = finish(&self);
    for (size_t k = 0; k < NUM_OUTPUTS; k++)
        discard_output(&self.outputs[k]);
    close_shot_file(&self.events);
    close_shot_file(&self.truths);
    close_shot_file(&self.priors);
    qb_decoder_free(self.decoder);
    qb_model_free(self.model);
    qb_arena_free(&self.arena);
    return status;
}
