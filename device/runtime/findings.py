"""What the doctor finds, and its report."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    seen: str
    remedy: str | None = None
    """None if all is well."""


def report(findings: Sequence[Finding]) -> tuple[bool, str]:
    """Whether all is well, and the text."""
    lines = []
    for finding in findings:
        lines.append(f"{'FIX' if finding.remedy else 'ok':<4}{finding.subject:<11} {finding.seen}")
        if finding.remedy:
            lines.append(f"{'':<16}-> {finding.remedy}")
    return not any(finding.remedy for finding in findings), "\n".join(lines)
