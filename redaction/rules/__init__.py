"""Every rule, one family to a module. Where two rules find the same value, the earlier names it."""

from . import contact, internals, names, passwords, payment

RULES = (*passwords.RULES, *payment.RULES, *contact.RULES, *internals.RULES, *names.RULES)
