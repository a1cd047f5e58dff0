/* The build compiles this once per instruction set (QB_ISA) and precision (QB_SCALAR_BITS). */
#include "relay/cpu/kernel.h"

#include "relay/cpu/across_shots.h"
#include "relay/cpu/within_shot.h"

static void hand_over(const void *from_state, size_t lane, void *to_state) {
    const across_shots *from = from_state;
    const within_shot *to = to_state;
    const qb_cpu_layout *layout = to->layout;
    for (size_t position = 0; position < layout->padded_variables; position++)
        ((sum_number *)to->posteriors)[position] = position < layout->problem->model->num_variables
                                                       ? posterior_at(from, position, lane)
                                                       : ((sum_number *)layout->priors)[position];
}

#define NAME(isa, bits) QB_CPU_KERNEL_NAME(isa, bits)

const qb_cpu_kernel NAME(QB_ISA, QB_SCALAR_BITS) = {
    .lanes = LANES,
    .across_shots = {create_across_shots, iterate_across_shots, read_across_shots},
    .within_shot = {create_within_shot, iterate_within_shot, read_within_shot},
    .hand_over = hand_over,
};
