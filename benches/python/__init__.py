"""The Python package's AsyncScheduler beside the timers of asyncio and uvloop."""
