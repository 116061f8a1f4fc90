"""The three papers' protocols, each run as published and again with its leaks closed."""
