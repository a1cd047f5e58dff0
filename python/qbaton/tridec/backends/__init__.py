"""tridec's lower-level classes. Of these, qbaton provides only the megakernel classes."""
