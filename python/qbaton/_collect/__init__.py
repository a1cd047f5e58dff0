"""Measures logical error rates on shots that the library samples itself.

`tasks` and `models` read the user's tasks, and `names` and `digits` give each task the id that it
is saved under. `run` splits a task's shots into ranges, which workers decode with `ranges`. `tally`
puts the results in order, and `account` adds them up and knows which shots they hold. `ledger`
keeps the file, whose text `rows` parses. `command` is the command line.
"""
