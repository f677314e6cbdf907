"""What an evaluation found, and what to do about it, in a few plain sentences."""

from collections import Counter
from collections.abc import Sequence

from enroll_tool import advice
from enroll_tool.evaluation.protocol import NOT_ENROLLED, Case, Trial


def headline(trials: Sequence[Trial], with_advice: bool) -> str:
    """The counts over every session, and then the gravest fault with its remedy."""
    owners = [trial for trial in trials if trial.case is Case.GENUINE]
    phrases = [trial for trial in trials if trial.case in (Case.A, Case.NEAR)]
    strangers = [trial for trial in trials if trial.case in (Case.B, Case.C)]
    kinds = {
        "owners with their password": owners,
        "owners with another phrase": phrases,
        "strangers": strangers,
    }
    counts = "; ".join(
        f"{kind}, {sum(trial.outcome.granted for trial in each):,} of {len(each):,} tries"
        for kind, each in kinds.items()
        if each
    )
    fault = _gravest_fault(owners, phrases, strangers) if with_advice else ""
    return f"Let in: {counts}. {fault}".rstrip()


def _gravest_fault(
    owners: Sequence[Trial], phrases: Sequence[Trial], strangers: Sequence[Trial]
) -> str:
    if intrusions := [trial for trial in strangers if trial.wrong]:
        worst = max(intrusions, key=lambda trial: trial.outcome.score)
        return (
            f"The lock took {worst.probe.clip.person} for {worst.account.person}. Check that clip "
            f"({worst.probe.clip.name}); if it is labelled rightly, do not rely on lips alone."
        )
    refusals = Counter(trial.outcome.reason for trial in owners if trial.wrong)
    loose = Counter(trial.account for trial in phrases if trial.wrong)
    if loose and loose.total() * len(owners) >= refusals.total() * len(phrases):
        account = loose.most_common(1)[0][0]
        return (
            f"{account.person}'s password “{account.phrase}” opened for other phrases most often. "
            "Choose a longer one, with sounds that show on the lips."
        )
    if not refusals:
        return "Nothing failed."
    reason = refusals.most_common(1)[0][0]
    if reason == NOT_ENROLLED:
        return "Owners were refused most often for failing to enrol. Film their takes again."
    return f"Owners were refused most often because {advice.cause(reason)}. {advice.remedy(reason)}"
