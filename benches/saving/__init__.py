"""Saving and loading a wheel, beside scheduling its timers."""
