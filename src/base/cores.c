#include "base/cores.h"

#include "base/bits.h"
#include "base/text.h"

#include <sched.h>
#include <stdio.h>
#include <unistd.h>

/* The processor quota of the process's container (cgroup v2), rounded up to whole cores, or
 * SIZE_MAX if there is none. */
static size_t quota_in_cores(void) {
    char quota_text[24], period_text[24];
    uint64_t quota, period;
    FILE *file = fopen("/sys/fs/cgroup/cpu.max", "re");
    if (!file)
        return SIZE_MAX;
    const bool limited = fscanf(file, "%23s %23s", quota_text, period_text) == 2 &&
                         qb_parse_unsigned(qb_span_of(quota_text), &quota) &&
                         qb_parse_unsigned(qb_span_of(period_text), &period) && period;
    fclose(file);
    return limited ? qb_divide_up(quota, period) : SIZE_MAX;
}

size_t qb_usable_cores(void) {
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        cores = CPU_COUNT(&allowed);
#endif
    return cores < 1 ? 1 : qb_max(1, qb_min((size_t)cores, quota_in_cores()));
}
