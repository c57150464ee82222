"""The words in which a vector's graph and inputs are put together."""
