#include "qbaton.h"

const char *qb_version(void) {
    return QB_VERSION;
}
