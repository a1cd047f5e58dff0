/* Groups and their blocks in CUDA, where a group of several blocks is a cluster. README.md in this
 * folder defines each name. */

#define group_index() (blockIdx.x / BLOCKS)
#define group_count() (gridDim.x / BLOCKS)
#define thread_index() (blockIdx.x % BLOCKS * (THREADS / BLOCKS) + threadIdx.x)
#define index_in_block() threadIdx.x
#define block_barrier() __syncthreads()
#define global_barrier group_barrier

#if BLOCKS == 1
#define CLUSTER
#define group_barrier block_barrier
#define exchange_arrive()
#define exchange_wait block_barrier
#define in_block(pointer, block) (pointer)
#else
#define CLUSTER __cluster_dims__(BLOCKS, 1, 1)
#define any_in_block(bits) __syncthreads_or((bits) != 0)

INLINE void group_barrier() {
    asm volatile("barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;" : : : "memory");
}

/* group_barrier waits until this thread's writes have reached all of the GPU. From PTX 8.6 on, a
 * fence can leave out all but those to the block's own local memory. */
INLINE void exchange_arrive() {
#if 100 * __CUDACC_VER_MAJOR__ + __CUDACC_VER_MINOR__ >= 1208
    asm volatile("fence.release.sync_restrict::shared::cta.cluster;"
                 "barrier.cluster.arrive.relaxed.aligned;"
                 :
                 :
                 : "memory");
#else
    asm volatile("barrier.cluster.arrive.aligned;" : : : "memory");
#endif
}

INLINE void exchange_wait() {
    asm volatile("barrier.cluster.wait.aligned;" : : : "memory");
}

template <typename Type> INLINE Type *in_block(Type *pointer, u32 block) {
    Type *mapped;
    asm("mapa.u64 %0, %1, %2;" : "=l"(mapped) : "l"(pointer), "r"(block));
    return mapped;
}
#endif
