"""The wheel, on the caller's ticks."""
