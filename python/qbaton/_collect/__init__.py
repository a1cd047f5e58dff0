"""Logical error rates from shots that the library samples itself."""
