/* The accesses to local memory of the kernels' vocabulary, in CUDA. README.md in this folder
 * defines each name. */

/* Dynamic shared memory has no constant address, so adding its base to an offset would cost an
 * instruction. Here scale_half adds the base as it scales the index. */
INLINE word *index_by_half(word *words, u32 pair, int which, u32 zero) {
    return (word *)__cvta_shared_to_generic(
        scale_half(pair, which, sizeof(word), (u32)__cvta_generic_to_shared(words + zero)));
}

/* Returns a word of local memory, or 0 if it is not wanted. This and the next two functions use
 * predicated instructions, because in C they would become branches that keep the loads from
 * overlapping. */
INLINE word load_if(bool wanted, const word *from) {
    word result = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p ld.shared" PTX_BITS " %0, [%2];}"
                 : "+" REGISTER(result)
                 : "r"((u32)wanted), "r"((u32)__cvta_generic_to_shared(from))
                 : "memory");
    return result;
}

INLINE void store_if(bool wanted, word *to, word value) {
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p st.shared" PTX_BITS " [%2], %0;}"
                 :
                 : REGISTER(value), "r"((u32)wanted), "r"((u32)__cvta_generic_to_shared(to))
                 : "memory");
}

/* Does an atomic xor in local memory if it is wanted. Returns the old bits, or 0 if it is not. */
INLINE u32 xor_if(bool wanted, u32 *at, u32 bits) {
    u32 old = 0;
    asm volatile("{.reg .pred p; setp.ne.u32 p, %1, 0; @p atom.shared.xor.b32 %0, [%2], %3;}"
                 : "+r"(old)
                 : "r"((u32)wanted), "r"((u32)__cvta_generic_to_shared(at)), "r"(bits)
                 : "memory");
    return old;
}

/* Loads a quad, which is four words at a 16-byte boundary. The load is volatile to keep the
 * compiler from narrowing it, which causes bank conflicts, and from holding in registers a row that
 * the kernel chose to read twice. */
INLINE void load_quad(word *to, const word *from) {
    const u32 at = (u32)__cvta_generic_to_shared(from);
#if SCALAR_BITS == 64
    asm volatile("ld.volatile.shared.v2.b64 {%0, %1}, [%4];"
                 "ld.volatile.shared.v2.b64 {%2, %3}, [%4 + 16];"
#else
    asm volatile("ld.volatile.shared.v4.b32 {%0, %1, %2, %3}, [%4];"
#endif
                 : "=" REGISTER(to[0]), "=" REGISTER(to[1]), "=" REGISTER(to[2]),
                   "=" REGISTER(to[3])
                 : "r"(at)
                 : "memory");
}

INLINE void store_quad(word *to, const word *from) {
    const u32 at = (u32)__cvta_generic_to_shared(to);
#if SCALAR_BITS == 64
    asm volatile("st.shared.v2.b64 [%4], {%0, %1}; st.shared.v2.b64 [%4 + 16], {%2, %3};"
#else
    asm volatile("st.shared.v4.b32 [%4], {%0, %1, %2, %3};"
#endif
                 :
                 : REGISTER(from[0]), REGISTER(from[1]), REGISTER(from[2]), REGISTER(from[3]),
                   "r"(at)
                 : "memory");
}
