"""Measure the face gate across every corpus in FOLDERS: strangers, prints, learning and duress.

Run it as `python -m benchmarks.faces FOLDER...`. People with one name in two corpora are taken to
be the same person. Only clips of a whole face are used.
"""

import itertools
import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import click
import cv2
import numpy as np

from device.matching import face_gate
from device.matching.face_gate import FaceGate, FaceMatch
from device.matching.matcher import Matcher
from device.matching.probe import Probe
from device.matching.profile import Profile
from device.storage.overlays import OverlayStore
from device.vision.face_picture import FacePicture
from device.vision.utterance import Utterance
from enroll_tool.admin.evaluation import open_footage
from enroll_tool.evaluation.cache import DEFAULT_FOLDER
from enroll_tool.evaluation.footage import Footage
from enroll_tool.evaluation.manifest import Clip, read_manifest
from enroll_tool.evaluation.prints import PRINTS
from enroll_tool.evaluation.protocol import Account, Presentation, accounts_of
from enroll_tool.face_models import ensure_face_network
from enroll_tool.training.enrolment import EnrolmentError, enrol

MOST_CLIPS = 45  # of one person in one corpus, so that GRID's main talker does not swamp the rest
ATTEMPTS = 1000
MORPH_STEPS = 100


@dataclass(frozen=True, eq=False)
class Owner:
    corpus: str
    account: Account
    profile: Profile
    attempts: list[Clip]
    """With the right password: those of later sittings, if the corpus has any."""

    @property
    def name(self) -> str:
        return self.account.person


@dataclass(frozen=True)
class Bench:
    footage: Footage
    corpora: dict[str, list[Clip]]
    wearers: int

    def take(self, clip: Clip, alteration: str = "", *extras: Clip) -> Utterance | None:
        return self.footage.recording(Presentation(clip, alteration, extras)).take

    def takes(self, clips: Iterable[Clip]) -> dict[str, Utterance]:
        return {clip.name: take for clip in clips if (take := self.take(clip))}

    def gate(self, utterance: Utterance, crowd: int = 1) -> FaceGate:
        probe = Probe(utterance)
        return FaceGate(probe, probe.descriptors(self.footage.network), crowd)

    def profile(self, account: Account, duress: Account | None = None) -> Profile:
        return enrol(
            self.takes(account.takes),
            self.takes(account.decoys),
            account.words,
            network=self.footage.network,
            duress=duress and self.takes(duress.takes),
        ).profile

    def matcher(self, profile: Profile, overlays: OverlayStore | None = None) -> Matcher:
        return Matcher({"owner": profile}, self.footage.network, overlays)

    @cached_property
    def owners(self) -> list[Owner]:
        """Each person's first account in each corpus."""
        owners = []
        for corpus, clips in self.corpora.items():
            later = any(clip.session > 1 for clip in clips)
            for account in {each.person: each for each in accounts_of(clips)[::-1]}.values():
                attempts = [each for each in genuine(account, clips) if each.session > later]
                try:
                    owners.append(Owner(corpus, account, self.profile(account), attempts))
                except EnrolmentError as error:
                    click.echo(f"{corpus} {account.person} is not enrolled: {error}")
        return owners

    @cached_property
    def nearest_strangers(self) -> dict[tuple[Owner, str], list[tuple[FaceMatch, Clip]]]:
        """For each owner and each other person, that person's clips, with the owner's card."""
        groups = defaultdict(list)
        for corpus, clips in self.corpora.items():
            for clip in clips:
                groups[corpus, clip.person].append(clip)
        found = defaultdict(list)
        for clips in groups.values():
            for clip in clips[:: -(-len(clips) // MOST_CLIPS)]:
                if take := self.take(clip):
                    gate = self.gate(take)
                    for owner in self.owners:
                        if owner.name != clip.person:
                            match = gate.match(owner.name, owner.profile, named=True)
                            found[owner, clip.person].append((_without_pictures(match), clip))
        return found


def genuine(account: Account, clips: Iterable[Clip]) -> list[Clip]:
    wanted = account.person, account.phrase, "test"
    return [clip for clip in clips if (clip.person, clip.phrase, clip.role) == wanted]


def _without_pictures(match: FaceMatch) -> FaceMatch:
    return replace(match, view=None, likeness=replace(match.likeness, planes=None))


def share(flags: Sequence[bool]) -> str:
    return f"{sum(flags)}/{len(flags)} ({np.mean(flags or [0]):.1%})"


def by_corpus(owners: Iterable[Owner]) -> Iterator[tuple[str, list[Owner]]]:
    return ((name, list(group)) for name, group in itertools.groupby(owners, lambda o: o.corpus))


def strangers(bench: Bench) -> None:
    """Everyone against everyone else, whatever they say."""
    trials = bench.nearest_strangers
    for corpus, owners in by_corpus(bench.owners):
        matches = [m for (owner, _), each in trials.items() if owner in owners for m, _ in each]
        click.echo(
            f"{corpus}: nearest stranger {max(m.similarity for m in matches):.3f}, "
            f"highest PSR {max(m.likeness.psr for m in matches):.1f}; of {len(matches):,} trials, "
            f"{sum(m.margin >= 0 and not m.marginal for m in matches)} pass, "
            f"and {sum(m.marginal for m in matches)} more with a card"
        )
    pairs = {frozenset((owner.name, other)) for owner, other in trials}
    people = set().union(*pairs)
    click.echo(
        f"{len(people)} people, {len(pairs)} pairs, {sum(map(len, trials.values())):,} trials. "
        f"If none passes, under {3 / len(pairs):.2%} of such pairs would, at 95% confidence."
    )


def owners(bench: Bench) -> None:
    """The owners' own attempts: alone, in a roster of 100, named by a card, and in a mirror."""
    for corpus, group in by_corpus(bench.owners):
        passed = defaultdict(list)
        for owner in group:
            matcher = bench.matcher(owner.profile)
            for take in map(bench.take, owner.attempts):
                ways = {
                    "face": take and bench.gate(take).match("", owner.profile),
                    "face of 100": take and bench.gate(take, 100).match("", owner.profile),
                    "face and card": take and bench.gate(take).match("", owner.profile, named=True),
                    "face mirrored": take and bench.gate(take.mirrored()).match("", owner.profile),
                }
                for way, match in ways.items():
                    passed[way].append(bool(match and match.margin >= 0))
                passed["granted"].append(bool(take and matcher.judge(take).granted))
                passed["with card"].append(bool(take and matcher.judge(take, "owner").granted))
        click.echo(
            f"{corpus}: " + "; ".join(f"{way} {share(each)}" for way, each in passed.items())
        )


def _worn_prints(bench: Bench) -> Iterator[tuple[Owner, Clip, str, Utterance | None]]:
    """The print is any of the owner's attempts, and the wearer says the right password."""
    for corpus, group in by_corpus(bench.owners):
        clips, choose = bench.corpora[corpus], random.Random(corpus).choice
        for owner in itertools.islice(itertools.cycle(group), bench.wearers):
            said = [c for c in clips if (c.phrase, c.role) == (owner.account.phrase, "test")]
            own, others = genuine(owner.account, clips), [c for c in said if c.person != owner.name]
            if own and others:
                photograph, wearer = choose(own), choose(others)
                for cut in PRINTS:
                    yield owner, photograph, cut, bench.take(photograph, cut, wearer)


def prints(bench: Bench) -> None:
    passed, granted = defaultdict(list), defaultdict(list)
    for owner, photograph, cut, take in _worn_prints(bench):
        verdict = take and bench.matcher(owner.profile).judge(take, "owner")
        sitting = "a later sitting" if photograph.session > 1 else "the enrolled sitting"
        for row in cut, owner.corpus, f"from {sitting}", "~all":
            passed[row].append(bool(verdict and verdict.face_score >= 0))
            granted[row].append(bool(verdict and verdict.granted))
    for row in sorted(passed):
        click.echo(f"{row.lstrip('~')}: face {share(passed[row])}; granted {share(granted[row])}")


def fit(bench: Bench) -> None:
    """The weights of the margin "one face", and how they do on a corpus that they never saw."""
    from sklearn.linear_model import LogisticRegression

    rows = [(owner, take, False) for owner, _, _, take in _worn_prints(bench)]
    rows += [(owner, bench.take(clip), True) for owner in bench.owners for clip in owner.attempts]
    evidence, real, sources, totals = [], [], [], Counter(is_real for *_, is_real in rows)
    for owner, take, is_real in rows:
        match = take and bench.gate(take).by_whole_face("", owner.profile.face)
        if match and min(m for name, m in match.margins.items() if name != "one face") >= 0:
            evidence.append([match.evidence[name] for name in face_gate.ONE_FACE_WEIGHTS])
            real.append(is_real)
            sources.append(owner.corpus.removesuffix("-reversed"))
    scales = np.array([50, 50, 50, 0.5, 0.5, 5, 10, 5])  # to about equal spreads
    x, real, sources = np.array(evidence) * scales, np.array(real), np.array(sources)
    centre = x.mean(axis=0)
    x -= centre
    model, unseen = LogisticRegression(C=0.5, max_iter=1000), np.zeros(len(x))
    for source in set(sources):
        out = sources == source
        unseen[out] = model.fit(x[~out], real[~out]).decision_function(x[out])
    weights = (model.fit(x, real).coef_[0] * scales).round(2).tolist()
    click.echo(dict(zip(face_gate.ONE_FACE_WEIGHTS, weights, strict=True)))
    click.echo(f"bias {model.intercept_[0] - model.coef_[0] @ centre:.1f}")
    click.echo(
        f"each corpus left out: {(unseen[~real] >= 0).sum()} of {totals[False]} prints pass, "
        f"and {(unseen[real] < 0).sum()} of {totals[True]} owners' attempts fail by this alone"
    )


class Door:
    """A door with one user, which learns from every grant."""

    def __init__(self, bench: Bench, owner: Owner) -> None:
        self._store = OverlayStore()
        self._store.sync({"owner": owner.profile})
        self._matcher = bench.matcher(owner.profile, self._store)
        self.lessons = 0

    def visit(self, take: Utterance | None, card: bool = False) -> tuple[bool, bool]:
        """Whether the face passed, and whether the visitor was granted."""
        if take is None:
            return False, False
        verdict = self._matcher.judge(take, "owner" if card else None)
        self._store.learn(verdict)
        self.lessons += verdict.lesson is not None
        return verdict.face_score >= 0, verdict.granted


def learning(bench: Bench) -> None:
    """Each owner's later attempts in order, with and without learning."""
    for corpus, group in by_corpus(bench.owners):
        visits = defaultdict(list)
        for owner in group:
            door, card_door = Door(bench, owner), Door(bench, owner)
            for take in map(bench.take, owner.attempts):
                visits["without"].append(Door(bench, owner).visit(take))
                visits["learning"].append(door.visit(take))
                visits["learning, with a card"].append(card_door.visit(take, card=True))
        for way, each in visits.items():
            faces, grants = map(list, zip(*each, strict=True))
            click.echo(f"{corpus}, {way}: face {share(faces)}; granted {share(grants)}")


def _blend(one: Utterance, other: Utterance, part: float) -> Utterance:
    """A cross-dissolve, `part` of the way to the other. Both are aligned already."""

    def mix(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return (first * (1 - part) + second * part).round().astype(np.uint8)

    frames = np.linspace(0, len(other.mouths) - 1, len(one.mouths)).round().astype(int)
    pairs = zip(one.pictures[-2:], other.pictures[-2:], strict=False)
    return replace(
        one,
        mouths=mix(one.mouths, other.mouths[frames]),
        faces=mix(one.faces, other.faces[frames]),
        pictures=tuple(FacePicture(mix(a.pixels, b.pixels)) for a, b in pairs),
    )


def _varied(take: Utterance, rng: np.random.Generator) -> Utterance:
    """As it might be a moment later: a little brighter or darker, and framed a little otherwise."""
    move = cv2.getRotationMatrix2D((88, 88), rng.normal(0, 1), rng.normal(1, 0.01))
    move[:, 2] += rng.normal(0, 0.7, 2)
    gain = np.exp(rng.normal(0, 0.1))
    moved = (
        cv2.warpAffine(each.pixels, move, each.pixels.shape[:2], borderMode=cv2.BORDER_REPLICATE)
        for each in take.pictures
    )
    return replace(
        take, pictures=tuple(FacePicture(cv2.convertScaleAbs(m, alpha=gain)) for m in moved)
    )


def poisoning(bench: Bench) -> None:
    """The nearest strangers of all, against a door that is learning."""
    ranked = sorted(
        (
            (owner, sorted(trials, key=lambda trial: -trial[0].similarity))
            for (owner, _), trials in bench.nearest_strangers.items()
        ),
        key=lambda pair: -pair[1][0][0].similarity,
    )
    rng = np.random.default_rng(0)
    for rank, (owner, trials) in enumerate(ranked[:5]):
        theirs = [bench.take(clip) for _, clip in trials]
        own = list(bench.takes(genuine(owner.account, bench.corpora[owner.corpus])).values())
        pair = f"{trials[0][1].person} as {owner.name} ({trials[0][0].similarity:.3f})"
        door = Door(bench, owner)
        passes = []
        for step in range(MORPH_STEPS):
            door.visit(_blend(own[0], theirs[0], step / MORPH_STEPS), card=True)
            passes.append(door.visit(theirs[0])[0])
        passes += [door.visit(take)[0] for take in theirs]
        click.echo(f"{pair}, morphed: {door.lessons} looks learned; face {share(passes)}")
        if rank == 0:
            door, passes = Door(bench, owner), []
            for attempt in range(ATTEMPTS):
                if attempt % 20 == 0:
                    door.visit(own[attempt // 20 % len(own)])
                passes.append(door.visit(_varied(theirs[attempt % len(theirs)], rng))[0])
            click.echo(f"{pair}, among the owner's visits: face {share(passes)}")


def duress(bench: Bench) -> None:
    """Each of a person's passwords, with their next as the duress password."""
    for corpus, clips in bench.corpora.items():
        accounts, seen = accounts_of(clips), defaultdict(list)
        for usual, second in zip(accounts, accounts[1:] + accounts[:1], strict=True):
            if usual is second or usual.person != second.person:
                continue
            try:
                profile = bench.profile(usual, second)
            except EnrolmentError as error:
                click.echo(f"{usual.phrase} with {second.phrase}: {error}")
                continue
            both, alone = bench.matcher(profile), bench.matcher(replace(profile, duress=None))
            for account, row in (usual, "ordinary entries raise it"), (second, "duress entries do"):
                verdicts = [both.judge(t) for t in bench.takes(genuine(account, clips)).values()]
                seen[row] += [verdict.duress for verdict in verdicts]
                seen[f"of those admitted, {row}"] += [v.duress for v in verdicts if v.granted]
            phrases = usual.phrase, second.phrase
            wrong = [c for c in clips if c.role == "test" and c.phrase not in phrases]
            wrong = [c for c in wrong if c.person == usual.person]
            for take in bench.takes(
                random.Random(usual.phrase).sample(wrong, min(len(wrong), 40))
            ).values():
                probe = Probe(take)
                seen["wrong phrases granted with it"].append(both.decide(probe).granted)
                seen["without it"].append(alone.decide(probe).granted)
        if seen:
            click.echo(
                f"{corpus}: " + "; ".join(f"{row} {share(each)}" for row, each in seen.items())
            )


PARTS: dict[str, Callable[[Bench], None]] = {
    part.__name__: part for part in (owners, strangers, prints, learning, poisoning, duress, fit)
}


@click.command(help=__doc__)
@click.argument("folders", nargs=-1, required=True, type=click.Path(True, path_type=Path))
@click.option("--part", "parts", multiple=True, type=click.Choice(list(PARTS)))
@click.option("--corpus", "names", multiple=True, metavar="NAME")
@click.option("--wearers", default=16, help="For each corpus. Each wears a print of every cut.")
@click.option("--cache", type=Path, default=DEFAULT_FOLDER, envvar="LIPGATE_CACHE")
def main(
    folders: Sequence[Path], parts: Sequence[str], names: Sequence[str], wearers: int, cache: Path
) -> None:
    homes = [path.parent for folder in folders for path in sorted(folder.glob("*/clips.csv"))]
    corpora = {
        home.name: [clip for clip in read_manifest(home) if clip.view == "face"]
        for home in homes
        if home.name in names or not names
    }
    cv2.setNumThreads(1)
    ensure_face_network()
    with open_footage(cache) as footage:
        bench = Bench(footage, corpora, wearers)
        for part in parts or PARTS:
            click.echo(f"\n## {part}")
            PARTS[part](bench)


if __name__ == "__main__":
    main()
