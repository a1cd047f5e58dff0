/* The module's entry point, which gathers the functions of the other files. */
#include "binding.h"

#include "base/bits.h"
#include "model/model.h"

static int fill_module(PyObject *module) {
    PyMethodDef *const lists[] = {ARRAY_FUNCTIONS,   BACKEND_FUNCTIONS, DECODER_FUNCTIONS,
                                  FAILURE_FUNCTIONS, MODEL_FUNCTIONS,   OPTION_FUNCTIONS,
                                  RESULT_FUNCTIONS,  STREAM_FUNCTIONS,  VECTOR_FUNCTIONS};
    for (size_t k = 0; k < QB_COUNT_OF(lists); k++)
        if (PyModule_AddFunctions(module, lists[k]) != 0)
            return -1;
    if (PyModule_AddIntConstant(module, "MAX_ERRORS", QB_MAX_ERRORS) != 0)
        return -1;
    if (PyModule_AddIntConstant(module, "GAP_BINS", QB_GAP_BINS) != 0)
        return -1;
    return PyModule_AddStringConstant(module, "VERSION", qb_version());
}

static PyModuleDef_Slot SLOTS[] = {{Py_mod_exec, (void *)fill_module}, {0}};

static PyModuleDef MODULE = {PyModuleDef_HEAD_INIT, .m_name = "qbaton._native", .m_slots = SLOTS};

PyMODINIT_FUNC PyInit__native(void) {
    return PyModuleDef_Init(&MODULE);
}
