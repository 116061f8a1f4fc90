"""Honest splits, the figures measured on them, the choice of thresholds, and drift."""
