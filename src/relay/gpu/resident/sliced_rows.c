#include "relay/gpu/resident/sliced_rows.h"

#include "relay/gpu/resident/slices.h"
#include "relay/gpu/scalars.h"

#include <string.h>

/* The kernel is unrolled over a thread's quads, and compiling takes too long past these. */
enum { MOST_QUADS = 128 };

/* An odd number of quads in a pitch starts each of a row's quads in other banks, which gives
 * banks.h more to choose from. */
static qb_status count_rows(qb_sliced_rows *sliced, qb_rows *rows, const qb_model *model,
                            size_t threads, qb_arena *arena) {
    const size_t checks = model->num_detectors;
    rows->rounds = qb_max(1, qb_divide_up(checks, threads));
    QB_TAKE(arena, sliced->row_checks, checks);
    QB_TAKE(arena, rows->check_rows, checks);
    QB_TRY(qb_sort_by_length(model->check_edges, 0, checks, sliced->row_checks));
    for (uint32_t row = 0; row < checks; row++)
        rows->check_rows[sliced->row_checks[row]] = row;
    QB_TAKE(arena, sliced->counts, rows->rounds);
    QB_TAKE(arena, sliced->pitches, rows->rounds);
    QB_TAKE(arena, sliced->first_words, rows->rounds);
    for (size_t round = 0; round < rows->rounds; round++) {
        sliced->counts[round] = (uint32_t)qb_min(threads, checks - round * threads);
        sliced->pitches[round] = 4 * (sliced->counts[round] | 1);
    }
    return QB_OK;
}

/* The words that the rows take if each has equal shares in all slices. */
static size_t words_if_even(const qb_sliced_rows *sliced, const qb_rows *rows,
                            const qb_model *model, size_t threads, size_t slices) {
    size_t words = 0;
    for (size_t round = 0; round * threads < model->num_detectors && round < rows->rounds; round++)
        words +=
            sliced->pitches[round] *
            qb_divide_up(qb_list_length(model->check_edges, sliced->row_checks[round * threads]),
                         4 * slices);
    return words;
}

/* Piece row * slices + slice has a row's edges in a slice. */
static qb_status list_pieces(const qb_sliced_rows *sliced, qb_rows *rows, const qb_seats *seats,
                             const qb_model *model, qb_arena *arena) {
    const qb_lists checks = model->checks;
    QB_TAKE(arena, rows->edge_pieces, model->num_edges);
    for (size_t position = 0, slice = 0; position < seats->rounds * seats->threads; position++) {
        slice += position == sliced->first_rounds[slice + 1] * seats->threads;
        for (size_t k = 0; k < qb_degree_at(seats, model, position); k++) {
            const size_t edge = checks.starts[seats->variables[position]] + k;
            rows->edge_pieces[edge] =
                (uint32_t)(rows->check_rows[checks.items[edge]] * sliced->slices + slice);
        }
    }
    return qb_list_by_key(rows->edge_pieces, model->num_edges,
                          model->num_detectors * sliced->slices, arena, &rows->piece_edges);
}

static qb_status measure_rows(qb_sliced_rows *sliced, qb_rows *rows, size_t threads,
                              qb_arena *arena) {
    const size_t slices = sliced->slices;
    QB_TAKE(arena, sliced->shortest, rows->rounds * slices);
    QB_TAKE(arena, sliced->longest, rows->rounds * slices);
    QB_TAKE(arena, sliced->first_quads, rows->rounds * slices);
    rows->message_words = sliced->most_quads = 0;
    for (size_t round = 0; round < rows->rounds; round++) {
        size_t quads = 0, widest = 1;
        for (size_t slice = 0, cell = round * slices; slice < slices; slice++, cell++) {
            for (size_t k = 0; k < sliced->counts[round]; k++) {
                const uint32_t length =
                    qb_list_length(rows->piece_edges, (round * threads + k) * slices + slice);
                sliced->shortest[cell] =
                    k ? (uint32_t)qb_min(sliced->shortest[cell], length) : length;
                sliced->longest[cell] = (uint32_t)qb_max(sliced->longest[cell], length);
            }
            sliced->first_quads[cell] = (uint32_t)quads;
            quads += qb_divide_up(sliced->longest[cell], 4);
            widest = qb_max(widest, qb_divide_up(sliced->longest[cell], 4));
        }
        /* The kernel holds the place of a row's smallest message in 16 bits. */
        QB_REQUIRE_FIT(quads * sliced->pitches[round], QB_MOST_MESSAGE_WORDS, "words in a round");
        sliced->most_quads = qb_max(sliced->most_quads, quads);
        sliced->first_words[round] = (uint32_t)rows->message_words;
        rows->message_words += widest * sliced->pitches[round];
    }
    QB_REQUIRE_FIT(rows->rounds * sliced->most_quads, MOST_QUADS, "quads a thread");
    return QB_OK;
}

static size_t first_word_of(const qb_sliced_rows *sliced, size_t threads, size_t row) {
    return sliced->first_words[row / threads] + 4 * (row % threads);
}

static qb_status give_words(const qb_sliced_rows *sliced, qb_rows *rows, const qb_model *model,
                            size_t threads, qb_arena *arena) {
    const qb_lists edges = rows->piece_edges;
    QB_TAKE(arena, rows->edge_words, model->num_edges);
    for (size_t piece = 0; piece < model->num_detectors * sliced->slices; piece++) {
        const size_t row = piece / sliced->slices, pitch = sliced->pitches[row / threads];
        for (size_t k = 0; k < qb_list_length(edges, piece); k++)
            rows->edge_words[edges.items[edges.starts[piece] + k]] =
                (uint32_t)(first_word_of(sliced, threads, row) + k / 4 * pitch + k % 4);
    }
    return QB_OK;
}

qb_status qb_lay_out_sliced_rows(qb_sliced_rows *sliced, qb_rows *rows, qb_seats *seats,
                                 const qb_model *model, size_t least_slices, size_t most_words,
                                 qb_arena *arena) {
    const size_t threads = seats->threads, most_slices = qb_min(seats->rounds, QB_MOST_SLICES);
    uint32_t *const placed = seats->variables;
    QB_TRY(count_rows(sliced, rows, model, threads, arena));
    QB_TAKE(arena, sliced->first_rounds, most_slices + 1);
    const size_t longest =
        model->num_detectors ? qb_list_length(model->check_edges, sliced->row_checks[0]) : 0;
    QB_REQUIRE_FIT(rows->rounds * (longest / 4), MOST_QUADS, "quads a thread");
    for (size_t slices = qb_min(least_slices, most_slices); slices <= most_slices; slices++) {
        if (words_if_even(sliced, rows, model, threads, slices) > most_words)
            continue;
        sliced->slices = slices;
        seats->variables = placed;
        QB_TRY(qb_cut_into_slices(seats, model, slices, 4 * qb_divide_up(longest, 4 * slices),
                                  sliced->first_rounds, arena));
        QB_TRY(list_pieces(sliced, rows, seats, model, arena));
        QB_TRY(measure_rows(sliced, rows, threads, arena));
        if (rows->message_words <= most_words)
            return give_words(sliced, rows, model, threads, arena);
    }
    return QB_FAIL(QB_ERROR_UNSUPPORTED,
                   "the resident kernel's messages do not fit in local memory in %zu slices",
                   most_slices);
}

/* Returns the variable of each word that a row has in any slice, or QB_NONE where it has padding.
 * Entry (round * most_quads * 4 + word) * threads + thread is that of a round's row. */
static qb_status list_variables(qb_plan *plan, const qb_sliced_rows *sliced, const qb_rows *rows,
                                const qb_model *model, uint32_t **variables) {
    const size_t threads = plan->shape.threads, words = 4 * sliced->most_quads;
    QB_TAKE(&plan->arena, *variables, rows->rounds * words * threads);
    memset(*variables, 0xff, rows->rounds * words * threads * sizeof **variables);
    for (uint32_t v = 0; v < model->num_variables; v++)
        for (size_t edge = model->checks.starts[v]; edge < model->checks.starts[v + 1]; edge++) {
            const size_t piece = rows->edge_pieces[edge], row = piece / sliced->slices;
            const size_t round = row / threads;
            const size_t offset = rows->edge_words[edge] - first_word_of(sliced, threads, row);
            const size_t quad =
                sliced->first_quads[round * sliced->slices + piece % sliced->slices] +
                offset / sliced->pitches[round];
            (*variables)[(round * words + 4 * quad + offset % 4) * threads + row % threads] = v;
        }
    return QB_OK;
}

/* The summary of one row at the start of a leg, when its messages are the priors. */
static qb_fresh_row summarize_priors(const qb_problem *problem, const uint32_t *variables,
                                     size_t words, size_t threads, size_t pitch) {
    double smallest = problem->message_limit, second = smallest;
    size_t place = 0;
    for (size_t word = 0; word < words; word++) {
        const uint32_t variable = variables[word * threads];
        const double prior = variable == QB_NONE ? second : qb_prior(problem, variable);
        if (prior < smallest) {
            second = smallest;
            smallest = prior;
            place = word / 4 * pitch + word % 4;
        } else if (prior < second) {
            second = prior;
        }
    }
    return (qb_fresh_row){
        (u32)(qb_scalar_encode(QB_FIXED, smallest) | qb_scalar_encode(QB_FIXED, second) << 16),
        (u32)place};
}

/* Adds these tables, in which a row's words are numbered through all slices:
 *   PADDINGS       for each row, a bit for each word that is padding
 *   FRESH_ROWS     each row's summary at the start of a leg
 *   ROW_VARIABLES  each word's variable, from which a shot with its own priors makes that summary
 */
static qb_status add_tables(qb_plan *plan, const qb_sliced_rows *sliced, const qb_rows *rows,
                            const qb_problem *problem) {
    const size_t threads = plan->shape.threads, words = 4 * sliced->most_quads;
    const size_t masks = qb_max(1, qb_divide_up(words, 32));
    uint32_t *variables, *paddings;
    qb_fresh_row *fresh;
    QB_TRY(list_variables(plan, sliced, rows, problem->model, &variables));
    QB_NEW_TABLE(plan, "PADDINGS", paddings, rows->rounds * masks * threads);
    QB_NEW_TABLE(plan, "FRESH_ROWS", fresh, rows->rounds * threads);
    for (size_t row = 0; row < rows->rounds * threads; row++) {
        const size_t round = row / threads, thread = row % threads;
        const uint32_t *own = variables + round * words * threads + thread;
        fresh[row] = summarize_priors(problem, own, words, threads, sliced->pitches[round]);
        for (size_t word = 0; word < words; word++)
            paddings[(round * masks + word / 32) * threads + thread] |=
                (uint32_t)(own[word * threads] == QB_NONE) << word % 32;
    }
    const size_t wanted = problem->settings.has_shot_priors ? rows->rounds * words * threads : 0;
    QB_TRY(qb_plan_add_table(plan, "ROW_VARIABLES", variables, wanted * sizeof *variables));
    const qb_define defines[] = {{"ROW_WORDS", words}, {"PADDING_MASKS", masks}};
    return qb_plan_define(plan, defines, QB_COUNT_OF(defines));
}

qb_status qb_plan_sliced_rows(qb_plan *plan, const qb_sliced_rows *sliced, const qb_rows *rows,
                              const qb_problem *problem) {
    const size_t cells = rows->rounds * sliced->slices;
    QB_TRY(qb_plan_define_list(plan, "FIRST_ROUNDS", sliced->first_rounds, sliced->slices + 1));
    QB_TRY(qb_plan_define_list(plan, "ROW_COUNTS", sliced->counts, rows->rounds));
    QB_TRY(qb_plan_define_list(plan, "FIRST_WORDS", sliced->first_words, rows->rounds));
    QB_TRY(qb_plan_define_list(plan, "PITCHES", sliced->pitches, rows->rounds));
    QB_TRY(qb_plan_define_list(plan, "SHORTEST", sliced->shortest, cells));
    QB_TRY(qb_plan_define_list(plan, "LONGEST", sliced->longest, cells));
    QB_TRY(qb_plan_define_list(plan, "FIRST_QUADS", sliced->first_quads, cells));
    QB_TRY(qb_plan_define_loop(plan, "FOR_EACH_SLICE", sliced->slices));
    size_t widest = 1;
    for (size_t cell = 0; cell < cells; cell++)
        widest = qb_max(widest, qb_divide_up(sliced->longest[cell], 4));
    QB_TRY(qb_plan_define(plan, &(qb_define){"SLICE_QUADS", widest}, 1));
    return add_tables(plan, sliced, rows, problem);
}
