#include "correlated/tables.h"

#include "correlated/links.h"
#include "model/llr.h"
#include "stage/soft_steps.h"

#include <math.h>
#include <string.h>

_Static_assert(QB_NO_WHOLE == QB_NO_VARIABLE, "the halves' parts are copied into the tables");

/* Reserves words at the tables' end, and returns their place. An even place keeps links aligned. */
static u32 reserve(size_t *end, size_t words) {
    const size_t place = *end;
    *end += qb_round_up(words, 2);
    return (u32)place;
}

static size_t lay_out(const qb_halves *halves, qb_split_tables *split) {
    const qb_model *whole = halves->whole;
    const size_t count = whole->num_variables;
    size_t end = qb_round_up(sizeof *split / sizeof(u32), 2);
    *split = (qb_split_tables){.num_variables = (u32)count,
                               .num_detectors = (u32)whole->num_detectors,
                               .observable_words = qb_words_for((u32)whole->num_observables)};
    for (size_t side = 0; side < 2; side++) {
        const qb_model *model = halves->half[side].model;
        qb_half_tables *half = &split->halves[side];
        *half = (qb_half_tables){(u32)model->num_variables, (u32)model->num_detectors};
        half->detectors_at = reserve(&end, model->num_detectors);
        half->parts_at = reserve(&end, count);
        half->pure_at = reserve(&end, model->num_variables);
        half->link_starts_at = reserve(&end, model->num_variables + 1);
        half->links_at = reserve(&end, halves->num_pairs * sizeof(qb_link) / sizeof(u32));
        half->observable_starts_at = reserve(&end, model->num_variables + 1);
        half->observables_at = reserve(&end, model->observables.starts[model->num_variables]);
        half->marginals_at = reserve(&end, model->num_variables);
    }
    split->priors_at = reserve(&end, QB_PRIORS_LLRS + count);
    split->check_starts_at = reserve(&end, count + 1);
    split->checks_at = reserve(&end, whole->num_edges);
    split->classes_at = reserve(&end, count);
    split->soft_steps_at = reserve(&end, QB_SOFT_STEPS + 1);
    return end;
}

static void copy_lists(qb_lists lists, size_t count, u32 *starts, u32 *items) {
    memcpy(starts, lists.starts, (count + 1) * sizeof *starts);
    memcpy(items, lists.items, lists.starts[count] * sizeof *items);
}

static void fill_whole(const qb_model *whole, int step_bits, const qb_split_tables *split,
                       u32 *words) {
    const size_t count = whole->num_variables;
    words[split->priors_at + QB_PRIORS_STEP_BITS] = (u32)step_bits;
    for (size_t v = 0; v < count; v++)
        words[split->priors_at + QB_PRIORS_LLRS + v] = qb_quantize(whole->llrs[v]);
    copy_lists(whole->checks, count, words + split->check_starts_at, words + split->checks_at);
    memcpy(words + split->classes_at, whole->classes, count * sizeof(u32));
    qb_fill_soft_steps(words + split->soft_steps_at);
}

/* Each variable's links are in the order of their wholes. */
static void fill_links(const qb_halves *halves, size_t side, const qb_half_tables *half,
                       u32 *words) {
    const uint32_t *parts = halves->half[side].parts, *partners = halves->half[!side].parts;
    u32 *pure = words + half->pure_at, *starts = words + half->link_starts_at;
    memset(pure, 0xff, half->num_variables * sizeof *pure);
    for (u32 v = 0; v < halves->whole->num_variables; v++) {
        if (partners[v] == QB_NO_VARIABLE)
            pure[parts[v]] = v;
        else if (parts[v] != QB_NO_VARIABLE)
            starts[parts[v]]++;
    }
    for (size_t part = 0; part < half->num_variables; part++)
        starts[part + 1] += starts[part];
    for (u32 v = (u32)halves->whole->num_variables; v-- > 0;)
        if (parts[v] != QB_NO_VARIABLE && partners[v] != QB_NO_VARIABLE)
            ((qb_link *)(words + half->links_at))[--starts[parts[v]]] = (qb_link){v, partners[v]};
}

static qb_status fill_half(const qb_halves *halves, u32 side, const qb_split_tables *split,
                           u32 *words) {
    const qb_half *source = &halves->half[side];
    const qb_half_tables *half = &split->halves[side];
    for (size_t k = 0; k < half->num_detectors; k++)
        words[half->detectors_at + k] =
            source->detectors[k] |
            (qb_bit(halves->whole->detector_offset, source->detectors[k]) ? QB_INVERTED_DETECTOR
                                                                          : 0);
    memcpy(words + half->parts_at, source->parts, split->num_variables * sizeof(u32));
    fill_links(halves, side, half, words);
    copy_lists(source->model->observables, half->num_variables, words + half->observable_starts_at,
               words + half->observables_at);
    for (u32 v = 0; v < half->num_variables; v++) {
        QB_TRY(qb_poll_at(v));
        const u32 llr = qb_part_llr(split, side, v, words + split->priors_at, 0);
        words[half->marginals_at + v] = llr;
        source->model->llrs[v] = ldexp(llr, -QB_QUANTIZED_BITS);
        source->model->weights[v] = qb_weight_of(llr);
    }
    return QB_OK;
}

qb_status qb_tabulate_halves(const qb_halves *halves, int step_bits, qb_arena *arena,
                             qb_array *tables) {
    qb_split_tables layout;
    const size_t count = lay_out(halves, &layout);
    u32 *words;
    QB_TAKE(arena, words, count);
    const qb_split_tables *split = memcpy(words, &layout, sizeof layout);
    *tables = (qb_array){words, 0, count * sizeof *words};
    fill_whole(halves->whole, step_bits, split, words);
    QB_TRY(fill_half(halves, 0, split, words));
    return fill_half(halves, 1, split, words);
}
