"""The patterns built on the scheduler: idle watches and delayed operations."""
