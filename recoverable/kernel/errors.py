"""The kernel's errors."""


class Refused(Exception):
    """A formula or a counterexample does not prove its verdict. The message says why."""


class TooLargeToCheck(Refused):
    """The evidence may be right, but checking it is past a limit."""


class BreaksContext(Refused):
    """The evidence may hold for the plain edges, but not for the rows that are forced or tied."""
