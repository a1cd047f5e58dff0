"""tridec's lower-level classes, of which those with a single launch are here."""
