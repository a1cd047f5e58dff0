#include "arrays.h"

#include <dlpack/dlpack.h>

/* Returns whether the sizes agree. If they differ, raises ValueError and marks `held` as failed. */
static bool check_size(borrowed *held, size_t expected, size_t found) {
    held->failed = found != expected;
    if (held->failed)
        PyErr_Format(PyExc_ValueError, "expected an array of %zu bytes, not %zu", expected, found);
    return !held->failed;
}

/* Returns the GPU memory of the tensor in a DLPack capsule. _gpu_arrays.py allocated the tensor, so
 * the memory is contiguous. That module asks for no DLPack version, so the capsule always holds a
 * DLManagedTensor. The capsule is not consumed: it keeps the tensor alive for the call, and the
 * capsule's own destructor releases the tensor afterwards. */
static void *borrow_tensor(borrowed *held, PyObject *capsule, size_t bytes) {
    const DLManagedTensor *managed = PyCapsule_GetPointer(capsule, "dltensor");
    held->failed = !managed;
    if (held->failed)
        return NULL;
    const DLTensor *tensor = &managed->dl_tensor;
    size_t size = tensor->dtype.bits / 8;
    for (int axis = 0; axis < tensor->ndim; axis++)
        size *= (size_t)tensor->shape[axis];
    return check_size(held, bytes, size) && bytes ? (char *)tensor->data + tensor->byte_offset
                                                  : NULL;
}

static void *borrow_buffer(borrowed *held, PyObject *array, size_t bytes, int flags) {
    Py_buffer *view = &held->views[held->count];
    held->failed = PyObject_GetBuffer(array, view, flags) != 0;
    if (held->failed)
        return NULL;
    held->count++;
    return check_size(held, bytes, (size_t)view->len) ? view->buf : NULL;
}

void *borrow(borrowed *held, PyObject *array, size_t bytes, int flags) {
    if (held->failed || array == Py_None)
        return NULL;
    return held->on_device ? borrow_tensor(held, array, bytes)
                           : borrow_buffer(held, array, bytes, flags);
}

bool give_back(borrowed *held, qb_status status) {
    while (held->count)
        PyBuffer_Release(&held->views[--held->count]);
    if (!held->failed && status != QB_OK)
        raise_status(status);
    return !held->failed && status == QB_OK;
}

static PyObject *memory_kind(PyObject *Py_UNUSED(module), PyObject *arguments) {
    int device_type;
    if (!PyArg_ParseTuple(arguments, "i", &device_type))
        return NULL;
    switch (device_type) {
    case kDLCPU:
    case kDLCUDAHost:
    case kDLROCMHost:
        return PyUnicode_FromString("host");
    case kDLCUDA:
    case kDLCUDAManaged:
        return PyUnicode_FromString("cuda");
    default:
        return PyUnicode_FromString("other");
    }
}

PyMethodDef ARRAY_FUNCTIONS[] = {{"memory_kind", memory_kind, METH_VARARGS}, {0}};
