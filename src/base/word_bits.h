/* Bits that are packed into 32-bit words, as in a record. This file is portable. */
#ifndef QB_BASE_WORD_BITS_H
#define QB_BASE_WORD_BITS_H

#include "base/portable.h"

INLINE u32 qb_words_for(u32 bits) {
    return (bits + 31) / 32;
}

INLINE bool qb_word_bit(GLOBAL const u32 *words, u32 index) {
    return words[index / 32] >> index % 32 & 1;
}

INLINE void qb_flip_word_bit(GLOBAL u32 *words, u32 index) {
    words[index / 32] ^= 1U << index % 32;
}

INLINE u32 qb_lowest_bit(u32 bits) {
    return highest_bit(bits & (0U - bits));
}

/* Finds the next set bit. `read` counts the words read so far, of which the last still has `rest`.
 */
INLINE bool qb_next_set_bit(GLOBAL const u32 *words, u32 num_words, u32 *read, u32 *rest,
                            u32 *index) {
    while (!*rest && *read < num_words)
        *rest = words[(*read)++];
    if (!*rest)
        return false;
    *index = 32 * (*read - 1) + qb_lowest_bit(*rest);
    *rest &= *rest - 1;
    return true;
}

/* Runs the statement that follows for each set bit among `count`, from the lowest. It is one loop,
 * and not one over bits within one over words, so that a GPU's threads run the statement together
 * wherever their own bits lie. */
#define QB_FOR_EACH_SET_BIT(index, words, count)                                                   \
    for (u32 read_ = 0, rest_ = 0, end_ = qb_words_for(count), (index) = 0;                        \
         qb_next_set_bit(words, end_, &read_, &rest_, &(index));)

#endif
