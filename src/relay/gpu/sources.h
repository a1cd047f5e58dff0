/* The decoding kernels' text, which the build embeds from the folder kernels/. */
#ifndef QB_RELAY_GPU_SOURCES_H
#define QB_RELAY_GPU_SOURCES_H

extern const char qb_resident_source[], qb_sliced_source[], qb_tiled_source[];

#endif
