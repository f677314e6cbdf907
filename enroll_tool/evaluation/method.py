"""What the evaluation asks of a way to verify: the product's, or a paper's."""

from collections.abc import Mapping, Sequence
from typing import Protocol, TypeVar

from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.protocol import Account, Outcome, Presentation, Trial
from enroll_tool.evaluation.workers import Workers

_Model = TypeVar("_Model")


class Enrolled(Protocol):
    @property
    def failures(self) -> Mapping[Account, str]:
        """Why each account that could not be enrolled was not."""

    def score(
        self, probes: Sequence[Presentation], accounts: Sequence[Account]
    ) -> list[list[Outcome]]:
        """For each acquired probe, its outcome against each enrolled account."""

    def findings(self, trials: Sequence[Trial]) -> dict[str, float]:
        """Any further shares, from 0 to 1, that the method's paper reports."""


class Method(Protocol):
    @property
    def note(self) -> str:
        """What it is trained on, and where its threshold comes from."""

    def acquire(self, footage: Footage, probe: Presentation) -> str | None:
        """Track the probe into the cache. Gives the reason if there is nothing to score."""

    def enrol(
        self, footage: Footage, accounts: Sequence[Account], workers: Workers
    ) -> Enrolled: ...


def split_failures(
    accounts: Sequence[Account], results: Sequence[_Model | str]
) -> tuple[dict[Account, _Model], dict[Account, str]]:
    """Each account's model, apart from each failed account's reason."""
    paired = list(zip(accounts, results, strict=True))
    return (
        {account: result for account, result in paired if not isinstance(result, str)},
        {account: result for account, result in paired if isinstance(result, str)},
    )
