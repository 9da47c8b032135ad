"""What every layer needs, and knows nothing of timers."""
