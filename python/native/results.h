/* The result fields for Python, all taken from the table in src/stage/fields.h. */
#ifndef QB_NATIVE_RESULTS_H
#define QB_NATIVE_RESULTS_H

#include "arrays.h"

/* Borrows the arrays for `count` shots from a dict that has the wanted fields' names as keys. */
qb_results borrow_results(borrowed *held, PyObject *arrays, const qb_model *model, size_t count);

#endif
