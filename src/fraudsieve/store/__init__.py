"""The service's log of events."""
