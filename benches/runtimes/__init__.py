"""Rust and C++ timers beside those of tokio and Asio."""
