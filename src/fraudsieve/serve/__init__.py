"""Live decisions: a scorer that remembers each payment, in process or over HTTP."""
