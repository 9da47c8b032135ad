"""How fast a consumer empties a queue."""
