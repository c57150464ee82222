"""The vectors that have a result."""
