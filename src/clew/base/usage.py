"""The tokens and money that agent calls have spent."""

from typing import NamedTuple

from clew.base import units


class Usage(NamedTuple):
    """What one or more calls spent.

    `input_tokens` counts all input, including the `cached_tokens` that were read from a prompt cache.
    """

    input_tokens: int = 0
    output_tokens: int = 0
    cached_tokens: int = 0
    cost_usd: float | None = None
    """None where nothing reported a cost, which is not the same as free."""

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, other: "Usage") -> "Usage":
        costs = [cost for cost in (self.cost_usd, other.cost_usd) if cost is not None]
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cached_tokens + other.cached_tokens,
            round(sum(costs), 6) if costs else None,
        )

    def describe(self) -> str:
        parts = [f"{units.tokens(self.tokens)} tokens"] if self.tokens else []
        if self.cost_usd is not None:
            parts.append(units.dollars(self.cost_usd))
        return ", ".join(parts)


class Price(NamedTuple):
    """Dollars for a million tokens, for an agent that reports tokens but no cost."""

    input: float
    output: float
    cached: float

    def of(self, usage: Usage) -> float:
        """The cost of this usage, in dollars."""
        fresh = usage.input_tokens - usage.cached_tokens
        return (fresh * self.input + usage.cached_tokens * self.cached + usage.output_tokens * self.output) / 1e6
