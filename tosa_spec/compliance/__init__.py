"""Whether another implementation's results comply, and where they diverge."""
