"""`estimate`, which measures rates that are too low to sample. docs/estimate.md has the method.

A `campaign` makes `passes` over a task. In each, `splitting`, `spectrum` and `lightest` run
`trials`, and add the answers to the task's `evidence`, which is what a file saves.
`conclusion` turns that evidence into an `Estimate`.
"""
