"""People's names."""

from .._rule import Rule

RULES = (
    Rule(
        "name_after_role",
        "name",
        triggers="customer|client|mr|ms",
        pattern=r"\b(?:[Cc]ustomer|[Cc]lient|Mrs?|Ms),? (?P<v>[A-Z][\w-]+(?: [A-Z][\w-]+){0,2})",
        hides=("for customer «Ada Obi» today",),
    ),
)
