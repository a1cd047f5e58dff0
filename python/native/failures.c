/* Counts a decoder's failures, and looks for rare ones, with the GIL released. */
#include "arrays.h"
#include "interruptible.h"

#include "api/decoder.h"
#include "api/rare.h"
#include "rare/fault_list.h"

static qb_postselection borrow_postselection(borrowed *held, PyObject *parts,
                                             const qb_model *model) {
    qb_postselection result = {0};
    PyObject *detectors = Py_None, *observables = Py_None;
    held->failed =
        held->failed || !PyArg_ParseTuple(parts, "OOd", &detectors, &observables, &result.min_gap);
    result.detectors = borrow(held, detectors, qb_event_bytes(model), PyBUF_SIMPLE);
    result.observables =
        borrow(held, observables, qb_bytes_for(model->num_observables), PyBUF_SIMPLE);
    return result;
}

static qb_counts counts_with(qb_postselection postselection, size_t failing_capacity) {
    return (qb_counts){.size = sizeof(qb_counts),
                       .failing_capacity = failing_capacity,
                       .postselected_detectors = postselection.detectors,
                       .postselected_observables = postselection.observables,
                       .min_gap = postselection.min_gap};
}

static PyObject *totals_of(const qb_counts *counts) {
    typedef unsigned long long total;
    return Py_BuildValue("KKKK", (total)counts->failures, (total)counts->unconverged,
                         (total)counts->unconverged_failures, (total)counts->discards);
}

static bool are_valid(qb_fault_lists lists, const qb_model *model) {
    if (lists.list_words < QB_LIST_FAULTS)
        return false;
    for (size_t index = 0; index < lists.count; index++) {
        const u32 *list = lists.words + index * lists.list_words;
        if (list[QB_LIST_LENGTH] > lists.list_words - QB_LIST_FAULTS)
            return false;
        for (u32 k = 0; k < list[QB_LIST_LENGTH]; k++)
            if (list[QB_LIST_FAULTS + k] >= qb_count_outcomes(model))
                return false;
    }
    return true;
}

static qb_fault_lists borrow_lists(borrowed *held, PyObject *parts, const qb_model *model) {
    qb_fault_lists lists = {0};
    PyObject *array = Py_None;
    held->failed =
        held->failed || !PyArg_ParseTuple(parts, "Onn", &array, &lists.count, &lists.list_words);
    lists.words = borrow(held, array, lists.count * lists.list_words * sizeof(u32), PyBUF_WRITABLE);
    if (!held->failed && !are_valid(lists, model)) {
        PyErr_SetString(PyExc_ValueError, "a fault list does not fit the model");
        held->failed = true;
    }
    return lists;
}

static PyObject *count_failures(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    unsigned long long seed, first;
    size_t count, capacity;
    PyObject *postselection, *failing, *bins;
    if (!PyArg_ParseTuple(arguments, "O&O(KKn)nOO", convert_decoder, &decoder, &postselection,
                          &seed, &first, &count, &capacity, &failing, &bins))
        return NULL;
    borrowed held = {0};
    qb_counts counts =
        counts_with(borrow_postselection(&held, postselection, decoder->model), capacity);
    counts.failing_shots = borrow(&held, failing, capacity * sizeof(uint64_t), PyBUF_WRITABLE);
    counts.gap_shots = borrow(&held, bins, sizeof(uint64_t[2][QB_GAP_BINS]), PyBUF_WRITABLE);
    counts.gap_failures = counts.gap_shots ? counts.gap_shots + QB_GAP_BINS : NULL;

    interruptible call;
    release_gil(&call);
    qb_decoder_set_progress(decoder, check_signals, &call);
    const qb_status status =
        held.failed ? QB_OK : qb_count_failures(decoder, seed, first, count, &counts);
    retake_gil(&call);
    return give_back(&held, status) ? totals_of(&counts) : NULL;
}

static PyObject *describe_outcomes(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const qb_model *model;
    if (!PyArg_ParseTuple(arguments, "O&", convert_model, &model))
        return NULL;
    const size_t count = qb_count_outcomes(model);
    PyObject *means = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(double)));
    PyObject *errors = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(uint32_t)));
    /* No progress has been entered, so nothing can make this fail. */
    if (means && errors)
        qb_describe_outcomes(model, (double *)PyBytes_AsString(means),
                             (uint32_t *)PyBytes_AsString(errors));
    return Py_BuildValue("NN", means, errors);
}

static PyObject *draw_failures(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    unsigned long long seed, first;
    size_t count;
    double faults;
    int is_exact;
    PyObject *postselection, *list_parts;
    if (!PyArg_ParseTuple(arguments, "O&O(KKn)dpO", convert_decoder, &decoder, &postselection,
                          &seed, &first, &count, &faults, &is_exact, &list_parts))
        return NULL;
    borrowed held = {0};
    const qb_fault_lists lists = borrow_lists(&held, list_parts, decoder->model);
    qb_counts counts =
        counts_with(borrow_postselection(&held, postselection, decoder->model), lists.count);

    interruptible call;
    release_gil(&call);
    const qb_status status =
        held.failed ? QB_OK
                    : qb_draw_failures(decoder, (qb_flip_count){faults, is_exact},
                                       (qb_shot_range){seed, first, count}, &counts, lists);
    retake_gil(&call);
    return give_back(&held, status) ? totals_of(&counts) : NULL;
}

static PyObject *events_of_lists(PyObject *Py_UNUSED(module), PyObject *arguments) {
    const qb_model *model;
    PyObject *list_parts, *rows;
    if (!PyArg_ParseTuple(arguments, "O&OO", convert_model, &model, &list_parts, &rows))
        return NULL;
    borrowed held = {0};
    const qb_fault_lists lists = borrow_lists(&held, list_parts, model);
    uint8_t *events = borrow(&held, rows, lists.count * qb_event_bytes(model), PyBUF_WRITABLE);
    const qb_status status = held.failed ? QB_OK : qb_events_of_lists(model, lists, events);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *draw_clusters(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    unsigned long long seed;
    PyObject *list_parts;
    if (!PyArg_ParseTuple(arguments, "O&KO", convert_decoder, &decoder, &seed, &list_parts))
        return NULL;
    borrowed held = {0};
    const qb_fault_lists lists = borrow_lists(&held, list_parts, decoder->model);

    interruptible call;
    release_gil(&call);
    const qb_status status = held.failed ? QB_OK : qb_draw_clusters(decoder, seed, lists);
    retake_gil(&call);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

static PyObject *walk_failures(PyObject *Py_UNUSED(module), PyObject *arguments) {
    qb_decoder *decoder;
    qb_walk walk;
    unsigned long long seed;
    int decodes_unchanged;
    PyObject *parts, *list_parts;
    if (!PyArg_ParseTuple(arguments, "O&O(Knddddp)O", convert_decoder, &decoder, &parts, &seed,
                          &walk.steps, &walk.death, &walk.shift, &walk.births, &walk.cooling,
                          &decodes_unchanged, &list_parts))
        return NULL;
    walk.seed = seed;
    walk.decodes_unchanged = decodes_unchanged;
    borrowed held = {0};
    const qb_postselection postselection = borrow_postselection(&held, parts, decoder->model);
    const qb_fault_lists lists = borrow_lists(&held, list_parts, decoder->model);

    interruptible call;
    release_gil(&call);
    const qb_status status =
        held.failed ? QB_OK : qb_walk_failures(decoder, postselection, walk, lists);
    retake_gil(&call);
    return give_back(&held, status) ? Py_NewRef(Py_None) : NULL;
}

PyMethodDef FAILURE_FUNCTIONS[] = {
    {"count_failures", count_failures, METH_VARARGS},
    {"describe_outcomes", describe_outcomes, METH_VARARGS},
    {"draw_failures", draw_failures, METH_VARARGS},
    {"events_of_lists", events_of_lists, METH_VARARGS},
    {"draw_clusters", draw_clusters, METH_VARARGS},
    {"walk_failures", walk_failures, METH_VARARGS},
    {0},
};
