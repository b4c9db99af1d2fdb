"""The parts of `tellframe reproduce`: table definitions, their jobs, and the written tables."""
