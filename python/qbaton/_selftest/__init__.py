"""`qbaton selftest`, which checks a device against the reference and reports its speed.

`checks` lists what is tried, `trial` tries one of them, and `command` prints the report.
"""
