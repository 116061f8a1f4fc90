"""Entities' earlier payments, laid out for the kernels: from a log at once, or kept up live."""
