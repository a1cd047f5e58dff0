#include "relay/gpu/plan.h"

#include "base/bits.h"

#include <stdlib.h>

enum { ALIGNMENT = 256 };

qb_status qb_plan_define(qb_plan *plan, const qb_define *defines, size_t count) {
    for (const qb_define *each = defines; each < defines + count; each++)
        QB_TRY(qb_text_append(&plan->defines, "#define %s %zu\n", each->name, each->value));
    return QB_OK;
}

qb_status qb_plan_define_list(qb_plan *plan, const char *name, const uint32_t *items,
                              size_t count) {
    QB_TRY(qb_text_append(&plan->defines, "#define %s", name));
    for (size_t k = 0; k < count; k++)
        QB_TRY(qb_text_append(&plan->defines, " %u,", items[k]));
    return qb_text_append(&plan->defines, "\n");
}

qb_status qb_plan_define_loop(qb_plan *plan, const char *name, size_t count) {
    QB_TRY(qb_text_append(&plan->defines, "#define %s(X)", name));
    for (size_t k = 0; k < count; k++)
        QB_TRY(qb_text_append(&plan->defines, " X(%zu)", k));
    return qb_text_append(&plan->defines, "\n");
}

static qb_status place(qb_plan *plan, const char *name, size_t *used, size_t bytes) {
    QB_TRY(qb_text_append(&plan->defines, "#define %s_AT %zu\n", name, *used));
    *used += qb_round_up(bytes, ALIGNMENT);
    return QB_OK;
}

qb_status qb_plan_add_table(qb_plan *plan, const char *name, const void *data, size_t bytes) {
    plan->tables[plan->num_tables++] = (qb_gpu_table){(void *)data, bytes, plan->table_bytes};
    return place(plan, name, &plan->table_bytes, bytes);
}

qb_status qb_plan_add_scratch(qb_plan *plan, const char *name, size_t bytes) {
    return place(plan, name, &plan->scratch_bytes, bytes);
}

qb_status qb_plan_add_gammas(qb_plan *plan, size_t bytes) {
    plan->gammas_offset = plan->table_bytes;
    return place(plan, "GAMMAS", &plan->table_bytes, bytes);
}

void qb_plan_free(qb_plan *plan) {
    free(plan->defines.items);
    qb_arena_free(&plan->arena);
    *plan = (qb_plan){0};
}

qb_gpu_program qb_plan_program(const qb_plan *plan) {
    return (qb_gpu_program){plan->defines.items, plan->source,
                            plan->shape.threads, plan->shape.groups_per_unit,
                            plan->local_bytes,   qb_blocks_of(&plan->shape)};
}
