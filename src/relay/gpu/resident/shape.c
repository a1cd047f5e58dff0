#include "relay/gpu/resident/shape.h"

#include "base/bits.h"

enum {
    /* The registers that a thread needs for loop control, addresses and a row's temporaries. The
     * number comes from the compiler's reports. */
    SPARE_REGISTERS = 22,
    REGISTER_GRAIN = 8,
    /* A unit needs FEWEST_WARPS to hide latency, and gains a little from more, up to ENOUGH_WARPS.
     * On [[72,12,6]] on an H100, 4 groups of 64 threads measured 6% slower than 4 of 128. */
    FEWEST_WARPS = 8,
    ENOUGH_WARPS = 16,
    /* With 5 bits, false matches made the gross code 3% slower on an H100. */
    HASH_BITS = 8,
    /* A sliced row's registers, beside those for its signs and its padding. */
    SUMMARY_REGISTERS = 20,
};

static size_t word_registers(const qb_workload *workload) {
    return workload->precision == QB_FLOAT64 ? 2 : 1;
}

static size_t slots_of(const qb_workload *workload, size_t threads) {
    return qb_divide_up(workload->edges, threads) + 2 - workload->held_edges;
}

static size_t row_registers(const qb_workload *workload, bool is_sliced) {
    const size_t words = workload->longest_row * 9 / 8;
    if (is_sliced)
        return SUMMARY_REGISTERS + qb_divide_up(words, 16) + qb_divide_up(words, 32);
    /* A row has a seed and, if it has siblings, a copy of that and their places, two to a register.
     */
    return 1 + (workload->siblings ? 1 + qb_divide_up(workload->siblings, 2) : 0);
}

/* Estimates the registers that a thread holds throughout a launch, if its addresses are packed two
 * to a register. */
static size_t state_registers(const qb_workload *workload, size_t threads, bool is_sliced) {
    const size_t rounds = qb_divide_up(workload->variables, threads);
    const size_t priors = workload->precision == QB_FIXED && !workload->has_shot_priors
                              ? qb_divide_up(rounds, 2)
                              : rounds;
    const size_t words = priors + (workload->has_memory ? 2 : 1) * rounds +
                         qb_divide_up(workload->rows, threads) * row_registers(workload, is_sliced);
    const size_t hashes = qb_divide_up(rounds, 16 / HASH_BITS);
    return SPARE_REGISTERS + slots_of(workload, threads) / 2 + workload->held_edges + hashes +
           words * word_registers(workload);
}

/* The quads that a row would best keep in registers. A sliced row is read only once. */
static size_t row_quads(const qb_workload *workload, bool is_sliced) {
    return is_sliced
               ? 1
               : qb_max(1, qb_min(qb_divide_up(workload->longest_row, 4), QB_MOST_KEPT_QUADS));
}

static size_t register_budget(const qb_gpu_limits *limits, size_t unit_threads) {
    return qb_min(limits->unit_registers / unit_threads / REGISTER_GRAIN * REGISTER_GRAIN,
                  limits->thread_registers);
}

/* Completes a shape for a given number of threads. It takes as many groups as fit on a unit, and
 * then spends the registers that are left on kept quads and unpacked addresses. */
static qb_shape shape_for(const qb_workload *workload, const qb_gpu_limits *limits, size_t threads,
                          const qb_shape *wish) {
    const bool is_sliced = wish->slices;
    const size_t quad = 4 * word_registers(workload),
                 state = state_registers(workload, threads, is_sliced);
    const size_t local_bytes = workload->local_bytes + limits->reserved_local_bytes;
    size_t groups =
        limits->unit_registers /
        (threads * qb_round_up(state + quad * row_quads(workload, is_sliced), REGISTER_GRAIN));
    groups = qb_min(groups, limits->unit_local_bytes / local_bytes);
    groups = qb_max(1, qb_min(groups, qb_min(limits->unit_threads / threads, limits->unit_groups)));
    groups = qb_wish_or(wish->groups_per_unit, groups);
    const size_t budget = register_budget(limits, groups * threads);
    const size_t spare = budget > state ? budget - state : 0;
    qb_shape shape = *wish;
    shape.tiled = 0;
    shape.threads = threads;
    shape.groups_per_unit = groups;
    shape.kept_quads = qb_wish_or(wish->kept_quads,
                                  qb_max(1, qb_min(spare / quad, row_quads(workload, is_sliced))));
    /* A unit with few warps needs more loads in flight. With 256 threads on an H100, a lookahead of
     * 1 measured 3% slower than 2. */
    shape.lookahead =
        qb_wish_or(wish->lookahead, groups * threads > FEWEST_WARPS * limits->warp_threads ? 1 : 2);
    shape.unpack_once = qb_wish_or(wish->unpack_once, spare >= shape.kept_quads * quad +
                                                                   slots_of(workload, threads) / 2);
    shape.hash_bits = qb_wish_or(wish->hash_bits, HASH_BITS);
    return shape;
}

static size_t spilled_registers(const qb_workload *workload, const qb_gpu_limits *limits,
                                const qb_shape *shape) {
    const size_t needed = state_registers(workload, shape->threads, shape->slices) + 4;
    return needed -
           qb_min(needed, register_budget(limits, shape->groups_per_unit * shape->threads));
}

double qb_register_shortage(const qb_workload *workload, const qb_gpu_limits *limits,
                            const qb_shape *shape) {
    return (double)spilled_registers(workload, limits, shape) /
           (double)register_budget(limits, shape->groups_per_unit * shape->threads);
}

static double slowdown_with(size_t warps, size_t fewest) {
    return 1 + 0.01 * (double)(ENOUGH_WARPS - qb_min(warps, ENOUGH_WARPS)) +
           0.15 * (double)(fewest - qb_min(warps, fewest));
}

/* Estimates the time per shot and iteration. Only the order among shapes matters.
 *
 * More threads are not always faster. On an H100, the gross code measured 5% slower with 384
 * threads than with 256, because fewer registers make addresses spill and rows be read twice.
 * [[72,12,6]] measured 12% slower with 256 than with 128, because every warp repeats the work at a
 * leg's end. Small models gain another 7% to 14% in long batches from half the threads and held
 * edges. That is left to tuning, since a shot's iterations then take longer, and so do the slowest
 * shots that a short batch waits for. */
static double cost_of(const qb_workload *workload, const qb_gpu_limits *limits, qb_shape shape) {
    const bool is_sliced = shape.slices;
    const size_t threads = shape.threads, spilled = spilled_registers(workload, limits, &shape);
    const double reread = 1 - (double)shape.kept_quads / (double)row_quads(workload, is_sliced);
    const double work =
        (double)workload->edges * (4 + reread) + (double)(threads * (8 + 3 * spilled));
    const size_t warps = shape.groups_per_unit * threads / limits->warp_threads;
    const size_t busy_warps =
        qb_min(warps, shape.groups_per_unit * qb_divide_up(workload->rows, limits->warp_threads));
    /* Rows that are sliced, or mostly read twice, wait more and so need more warps. On an H100, 16
     * measured 10% faster than 8 for the gross code's slices, and 33% with all its detectors. */
    const size_t fewest = is_sliced || reread > 0.75 ? ENOUGH_WARPS : FEWEST_WARPS;
    return work * (slowdown_with(warps, fewest) + slowdown_with(busy_warps, FEWEST_WARPS));
}

qb_shape qb_resident_shape(const qb_workload *workload, const qb_gpu_limits *limits,
                           const qb_shape *wish) {
    qb_shape best =
        shape_for(workload, limits, qb_wish_or(wish->threads, limits->warp_threads), wish);
    for (size_t threads = 2 * limits->warp_threads;
         wish->threads == QB_OPEN && threads <= limits->group_threads; threads *= 2) {
        const qb_shape other = shape_for(workload, limits, threads, wish);
        if (cost_of(workload, limits, other) < cost_of(workload, limits, best))
            best = other;
    }
    return best;
}

/* Held edges spare local memory, which only a lone group waits for: several fill each other's
 * waits. On an H100 they measured 10% faster on the gross code and 3% slower on [[72,12,6]]. Where
 * they took registers from the rows, they measured 8% to 15% slower. */
bool qb_gains_from_held_edges(qb_workload workload, const qb_gpu_limits *limits,
                              const qb_shape *shape) {
    qb_shape wish = *shape;
    wish.kept_quads = QB_OPEN;
    workload.held_edges = qb_divide_up(workload.variables, shape->threads);
    return shape->groups_per_unit == 1 && shape->blocks == 1 &&
           4 * shape_for(&workload, limits, shape->threads, &wish).kept_quads >=
               workload.longest_row;
}
