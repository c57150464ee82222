"""The vocabulary that operators are written in: declarations, rules, and primitives on named dimensions."""
