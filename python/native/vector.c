/* Decodes one unpacked syndrome of any integer dtype. Scripts written for ldpc do that in a loop,
 * and on a small code NumPy would take longer to check, pack and unpack a shot than BP takes to
 * solve it. */
#include "arrays.h"
#include "interruptible.h"

#include "base/bits.h"

#include <string.h>

/* An array of 0 and 1 in some integer dtype. In each, 0 is all zero bytes. */
typedef struct vector {
    char *entries;
    size_t count;
    const char *one;
    size_t entry_bytes;
} vector;

static inline size_t pack_entries(vector bits, size_t entry_bytes, uint8_t *packed) {
    static const char ZERO[32];
    size_t k = 0;
    for (const char *entry = bits.entries; k < bits.count; k++, entry += entry_bytes) {
        const bool is_one = memcmp(entry, bits.one, entry_bytes) == 0;
        if (!(is_one | (memcmp(entry, ZERO, qb_min(entry_bytes, sizeof ZERO)) == 0)))
            break;
        packed[k / 8] |= (uint8_t)(is_one << k % 8);
    }
    return k;
}

/* Returns the place of the first entry that is not a bit, or the count. The usual sizes are
 * constants here, so that their comparisons are single instructions. */
static size_t pack(vector bits, uint8_t *packed) {
    return bits.entry_bytes == 1   ? pack_entries(bits, 1, packed)
           : bits.entry_bytes == 8 ? pack_entries(bits, 8, packed)
                                   : pack_entries(bits, bits.entry_bytes, packed);
}

static bool has_any(const uint8_t *packed, size_t bytes) {
    while (bytes && !packed[bytes - 1])
        bytes--;
    return bytes;
}

static void set_ones(const uint8_t *packed, vector bits) {
    for (size_t byte = 0; byte < qb_bytes_for(bits.count); byte++)
        for (unsigned rest = packed[byte]; rest; rest &= rest - 1)
            memcpy(bits.entries + (byte * 8 + __builtin_ctz(rest)) * bits.entry_bytes, bits.one,
                   bits.entry_bytes);
}

static qb_status decode_packed(qb_decoder *decoder, const uint8_t *events, const double *values,
                               const qb_results *results) {
    const qb_priors priors = {.size = sizeof priors, .values = values};
    interruptible call;
    release_gil(&call);
    qb_decoder_set_progress(decoder, check_signals, &call);
    const qb_status status =
        qb_decode_with_priors(decoder, events, 1, values ? &priors : NULL, results);
    retake_gil(&call);
    return status;
}

static PyObject *decode_vector(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    const qb_model *model;
    PyObject *syndrome_array, *one, *prior_array, *error_array;
    if (!PyArg_ParseTuple(arguments, "O&O&OSOO", convert_decoder, &decoder, convert_model, &model,
                          &syndrome_array, &one, &prior_array, &error_array))
        return NULL;
    borrowed held = {0};
    const size_t width = (size_t)PyBytes_Size(one), checks = qb_model_num_detectors(model),
                 bits = qb_model_num_errors(model), event_bytes = qb_bytes_for(checks);
    const vector syndrome = {borrow(&held, syndrome_array, checks * width, PyBUF_SIMPLE), checks,
                             PyBytes_AsString(one), width};
    const vector errors = {borrow(&held, error_array, bits * width, PyBUF_WRITABLE), bits,
                           syndrome.one, width};
    const double *priors = borrow(&held, prior_array, bits * sizeof(double), PyBUF_SIMPLE);
    uint8_t *events = held.failed ? NULL : PyMem_Calloc(event_bytes + qb_bytes_for(bits) + 1, 1);
    const size_t valid = events ? pack(syndrome, events) : 0;
    if (!events && !held.failed)
        PyErr_NoMemory();
    if (events && valid < checks)
        PyErr_Format(PyExc_ValueError, "entry %zu of the syndrome is neither 0 nor 1", valid);
    held.failed = !events || valid < checks;

    uint32_t iterations = 0, solutions = 1;
    qb_status status = QB_OK;
    if (!held.failed && has_any(events, event_bytes)) {
        const qb_results results = {.size = sizeof results,
                                    .errors = events + event_bytes,
                                    .iterations = &iterations,
                                    .solutions = &solutions};
        status = decode_packed(decoder, events, priors, &results);
        set_ones(results.errors, errors);
    }
    PyObject *result =
        give_back(&held, status)
            ? Py_BuildValue("NIN",
                            PyBytes_FromStringAndSize((char *)events, (Py_ssize_t)event_bytes),
                            iterations, PyBool_FromLong(solutions))
            : NULL;
    PyMem_Free(events);
    return result;
}

PyMethodDef VECTOR_FUNCTIONS[] = {{"decode_vector", decode_vector, METH_VARARGS}, {0}};
