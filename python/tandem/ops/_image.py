"""The image family."""
