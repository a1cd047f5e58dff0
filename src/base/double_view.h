/* A double and its bits. This file is portable to devices that have doubles. */
#ifndef QB_BASE_DOUBLE_VIEW_H
#define QB_BASE_DOUBLE_VIEW_H

#include "base/portable.h"

typedef union qb_double_view {
    u64 bits;
    double value;
} qb_double_view;

#endif
