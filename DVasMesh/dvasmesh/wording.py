"""How messages spell places and counts."""

from collections.abc import Iterable, Sized


def place(point: Iterable[float]) -> str:
    return "(" + ", ".join(f"{value:.1f}" for value in point) + ")"


def counted(items: Sized | int, noun: str, plural: str = "") -> str:
    number = len(items) if isinstance(items, Sized) else items
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
