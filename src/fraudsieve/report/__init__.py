"""Rendering results as terminal text, JSON and HTML pages. Nothing is measured here."""
