"""What about a person needs an administrator's attention, and how to mend it."""

from collections.abc import Iterator
from dataclasses import dataclass

from device.access.credentials import EntryMethod
from enroll_tool.site.index import User


@dataclass(frozen=True, slots=True)
class Concern:
    problem: str
    """It follows a person's name, and is the same for all who have it."""
    remedy: str
    """A command, with NAME for theirs."""


MOUTH_ALONE = Concern(
    "known by the mouth alone (UMACE), and so often refused on another day",
    "`lipgate enroll NAME --add` with new takes, since the old ones have no pictures of the face",
)
NO_FACE_NETWORK = Concern(
    MOUTH_ALONE.problem, "`lipgate users retrain NAME`, once the face network can be fetched"
)
OFTEN_REFUSED = Concern("often refused", "`lipgate enroll NAME --add --door DOOR` gives more takes")
NO_PROFILE = Concern("the profile cannot be used or retrained", "`lipgate enroll NAME --replace`")
NO_GROUP = Concern(
    "in no group any more, and so has no door", "`lipgate users set NAME --join GROUP`"
)
NO_CARD = Concern("comes in by card, and has none", "`lipgate cards add NAME`")
NO_CODE = Concern("comes in by card and code, and has no code", "`lipgate users set NAME --code`")
NO_DURESS_CARD = Concern(
    "an OSDP panel cannot tell their duress password from the usual one",
    "`lipgate users set NAME --duress-card NUMBER`",
)


def of(user: User) -> Iterator[Concern]:
    training, credentials = user.training, user.credentials
    if training and training.fault:
        yield NO_PROFILE
    elif training:
        if not training.whole_face:
            yield NO_FACE_NETWORK if training.pictures else MOUTH_ALONE
        if user.usage.often_refused:
            yield OFTEN_REFUSED
        if training.duress_takes and user.card and not user.duress_card:
            yield NO_DURESS_CARD
    if user.groups == frozenset():
        yield NO_GROUP
    if credentials.method is not EntryMethod.LIPS and not credentials.cards:
        yield NO_CARD
    if credentials.method is EntryMethod.CARD_AND_CODE and not credentials.code:
        yield NO_CODE
    if user.rules.schedule and user.rules.schedule.ambiguity:
        yield Concern(user.rules.schedule.ambiguity, "`lipgate users set NAME --schedule HOURS`")
