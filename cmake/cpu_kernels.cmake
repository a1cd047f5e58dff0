# Compiles the CPU kernels per instruction set and precision, and lists the objects in cpu_kernels.
# Only these objects use the wider instructions, and the library picks among them at run time.
include(CheckSymbolExists)
check_symbol_exists(__x86_64__ "" QBATON_TARGETS_X86)
check_symbol_exists(__AARCH64EL__ "" QBATON_TARGETS_ARM)

set(instruction_sets portable)
if(QBATON_TARGETS_X86)
  list(APPEND instruction_sets sse41 avx2 avx512)
elseif(QBATON_TARGETS_ARM)
  list(APPEND instruction_sets neon)
endif()
set(flags_sse41 -msse4.1)
set(flags_avx2 -mavx2)
set(flags_avx512 -mavx512bw)

function(add_cpu_kernel target source isa bits)
  add_library(${target} OBJECT ${source})
  target_compile_definitions(${target} PRIVATE QB_ISA=${isa} QB_ISA_${isa} QB_SCALAR_BITS=${bits})
  target_compile_options(${target} PRIVATE ${flags_${isa}})
  set(cpu_kernels ${cpu_kernels} $<TARGET_OBJECTS:${target}> PARENT_SCOPE)
endfunction()

foreach(isa IN LISTS instruction_sets)
  set_property(SOURCE src/relay/cpu/machine.c src/belief/lone.c APPEND PROPERTY COMPILE_DEFINITIONS
               QB_HAS_${isa})
  foreach(bits 8 32 64)
    add_cpu_kernel(qbaton_${isa}_${bits} src/relay/cpu/kernel.c ${isa} ${bits})
  endforeach()
  add_cpu_kernel(qbaton_${isa}_flood src/belief/flood_kernel.c ${isa} 64)
endforeach()
