"""Retries, idle watches, leases and delayed operations."""
