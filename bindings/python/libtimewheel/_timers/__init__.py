"""What a wheel and a scheduler share."""
