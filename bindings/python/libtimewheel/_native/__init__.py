"""The native library: loading it, its declarations, and values on their way to it."""
