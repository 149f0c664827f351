"""A helper that lies beside the project's package."""


def to_cents(amounts):
    return amounts.round(2)
