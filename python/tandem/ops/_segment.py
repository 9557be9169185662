"""The segment family."""
