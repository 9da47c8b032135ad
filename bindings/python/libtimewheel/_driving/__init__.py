"""Running a native scheduler: on a thread, on a loop, or by hand."""
