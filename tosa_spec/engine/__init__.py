"""A quicker way to evaluate the same operator bodies. It never means anything else than the definitions do."""
