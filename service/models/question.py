"""A clarifying question together with its options."""

from typing import Self


class ClarifyingQuestion(str):
    """The text of a clarifying question, with the data that is needed to interpret a reply.

    It subclasses `str` because `Failure.question` is a string in the public JSON, and every field of
    `Failure` is serialized. A question that was parsed from that JSON is a plain `str`.
    """

    # The ids of the matches that the question offers, in order of mention.
    option_ids: tuple[str, ...]
    # The product whose version the question asks for, or None if it asks for something else.
    asked_product: str | None

    def __new__(cls, text: str, option_ids: tuple[str, ...] = (), asked_product: str | None = None) -> Self:
        question = super().__new__(cls, text)
        question.option_ids = option_ids
        question.asked_product = asked_product
        return question


def get_option_ids(question: str | None) -> tuple[str, ...]:
    """Return the ids of the matches that `question` offers, or none if it is not a `ClarifyingQuestion`."""
    return question.option_ids if isinstance(question, ClarifyingQuestion) else ()


def get_asked_product(question: str | None) -> str | None:
    """Return the product whose version `question` asks for, or None."""
    return question.asked_product if isinstance(question, ClarifyingQuestion) else None
