/* The build compiles this once per instruction set (QB_ISA) and precision (QB_SCALAR_BITS). */
#include "cpu/kernel.h"

#include "cpu/alone.h"
#include "cpu/together.h"

static void hand_over(const void *from_state, size_t lane, void *to_state) {
    const together *from = from_state;
    const alone *to = to_state;
    const qb_cpu_layout *layout = to->layout;
    for (size_t position = 0; position < layout->padded_variables; position++)
        ((sum_number *)to->posteriors)[position] = position < layout->problem->model->num_variables
                                                       ? posterior_at(from, position, lane)
                                                       : ((sum_number *)layout->priors)[position];
}

#define NAME(isa, bits) QB_CPU_KERNEL_NAME(isa, bits)

const qb_cpu_kernel NAME(QB_ISA, QB_SCALAR_BITS) = {
    .lanes = LANES,
    .together = {create_together, iterate_together, read_together},
    .alone = {create_alone, iterate_alone, read_alone},
    .hand_over = hand_over,
};
