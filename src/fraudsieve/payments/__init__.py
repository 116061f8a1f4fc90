"""Typed payments: the log, its labels, its entities, and what is kept private."""
