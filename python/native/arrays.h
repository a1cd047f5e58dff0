/* Borrows the memory of Python's arrays for one call into the library: through the buffer protocol
 * on the host, and through DLPack on a GPU. */
#ifndef QB_NATIVE_ARRAYS_H
#define QB_NATIVE_ARRAYS_H

#include "binding.h"

#include "stage/fields.h"

/* One call borrows at most an array for each result field, and a few arrays of inputs. */
enum { MOST_BORROWED = QB_NUM_FIELDS + 8 };

/* The arrays that one call has borrowed. Start from all zeros, or with `on_device` set. */
typedef struct borrowed {
    Py_buffer views[MOST_BORROWED];
    int count;
    bool failed;    /* An exception is set. Later borrows do nothing, so check only at the end. */
    bool on_device; /* The arrays are DLPack capsules. */
} borrowed;

/* The memory of a contiguous array, which must have exactly `bytes` bytes. `flags` is PyBUF_SIMPLE
 * or PyBUF_WRITABLE. Returns NULL for None, and after a failure. */
void *borrow(borrowed *held, PyObject *array, size_t bytes, int flags);

/* Releases the arrays. `status` is the result of the library call that used them. Returns true if
 * every borrow succeeded and `status` is QB_OK, and otherwise leaves a Python exception set. */
bool give_back(borrowed *held, qb_status status);

#endif
