/* The kernels' vocabulary in CUDA. README.md in this folder defines it. */
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
#if SCALAR_BITS == 64
typedef u64 word;
#else
typedef u32 word;
#endif

#define GLOBAL
#define LOCAL
#define TABLE static __device__ const
#define INLINE static __device__ __forceinline__
#define UNROLL _Pragma("unroll")
#define UNROLL_A_LITTLE _Pragma("unroll 4")
#define MAY_ALIAS
#define ALIGNED(bytes) __attribute__((aligned(bytes)))
#define KERNEL                                                                                     \
    extern "C" __global__ void CLUSTER __launch_bounds__(THREADS / BLOCKS, GROUPS_PER_UNIT) run
#define PTX_CAPABILITY (__CUDA_ARCH__ / 10)

/* Only dynamic shared memory may exceed 48 KB. */
#define DECLARE_LOCAL(type, name)                                                                  \
    extern __shared__ __align__(16) u8 local_bytes[];                                              \
    type *const name = (type *)local_bytes

#define local_or atomicOr
#define local_xor atomicXor
#define local_add atomicAdd
#define global_add atomicAdd
#define global_min atomicMin
#define global_max atomicMax
#define global_xor atomicXor
#define global_peek(at) (*(const volatile u32 *)(at))
#define prefetch_line(at) asm volatile("prefetch.global.L2 [%0];" : : "l"(at))
