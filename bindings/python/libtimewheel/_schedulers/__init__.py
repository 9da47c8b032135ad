"""The two schedulers, as users see them."""
