"""The caller-driven wheel beside libev, libuv, libevent and a textbook wheel."""
