/* The build compiles this once per instruction set (QB_ISA) and precision (QB_SCALAR_BITS). */
#include "relay/cpu/kernel.h"

#include "relay/cpu/across_shots.h"
#include "relay/cpu/within_shot.h"

#define NAME(isa, bits) QB_CPU_KERNEL_NAME(isa, bits)

const qb_cpu_kernel NAME(QB_ISA, QB_SCALAR_BITS) = {
    .lanes = LANES,
    .across_shots = {create_across_shots, iterate_across_shots, read_across_shots},
    .within_shot = {create_within_shot, iterate_within_shot, read_within_shot},
    .resume = resume_within_shot,
};
