"""Measures logical error rates on shots that the library samples itself.

`tasks` and `models` read the user's tasks, and `names` gives each task the id that it is saved
under. `run` splits a task's shots into ranges, which workers decode with `ranges`. `tally` adds up
the results, and `ledger` saves them. `command` is the command line.
"""
