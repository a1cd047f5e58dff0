"""Short runs of `collect` that its tests share."""

import qbaton
from support import REP3

CPU = {"backend": "cpu", "threads": 1}


def failures(shots, dem=REP3, seed=5, **options):
    return qbaton.from_dem(dem, **CPU | options).count_failures(shots, seed=seed).failures


def collect_one(shots, tasks=REP3, **arguments):
    (stats,) = qbaton.collect(tasks, max_shots=shots, **CPU | {"seed": 5} | arguments)
    return stats
