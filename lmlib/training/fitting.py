"""The quick recipe, fitted to the size of a reader's text. docs/training.md has the scores that it gives."""

from typing import Any

BYTES_A_TOKEN = 4  # about, for a text that is already in ids

# Up to so many bytes of training text: pieces, dropout, epochs and columns. Chosen on validation text.
RECIPES = {
    60_000: (300, 0.3, 40, 4),
    250_000: (500, 0.25, 24, 8),
    600_000: (1000, 0.2, 14, 10),
    1_500_000: (1000, 0.15, 8, 16),
    6_000_000: (2000, 0.05, 4, 20),
    10**18: (4000, 0.0, 2, 20),
}


def pieces_for(size: int) -> int:
    return next(recipe for limit, recipe in RECIPES.items() if size <= limit)[0]


def recipe_for(size: int, is_fine_tuning: bool) -> dict[str, Any]:
    """A short text needs more dropout, and more and smaller steps."""
    _, dropout, epochs, columns = next(recipe for limit, recipe in RECIPES.items() if size <= limit)
    if is_fine_tuning:
        return {"dropout": 0.3, "epochs": min(epochs, 4), "columns": columns}
    return {"dropout": dropout, "epochs": epochs, "columns": columns}
