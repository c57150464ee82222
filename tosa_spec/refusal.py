"""The answer that is not a verdict."""


class Refusal(Exception):
    """No verdict can be given: the input is unreadable, lies beyond TOSA 1.0, or passes a stated limit."""
