/* The kernels' text, which the build embeds from src/gpu/kernels. */
#ifndef QB_RELAY_GPU_SOURCES_H
#define QB_RELAY_GPU_SOURCES_H

extern const char qb_cuda_prelude[], qb_opencl_prelude[];
extern const char qb_resident_source[], qb_tiled_source[];
extern const char qb_deliver_source[], qb_sample_source[];

#endif
