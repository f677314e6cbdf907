"""Five real people who share one password, on one door."""

import pytest

from device.access.events import Kind
from device.access.roster import Member, Roster
from device.config import Config
from device.matching.matcher import Matcher
from device.sim.clips import read_clip
from device.vision.face_network import load_face_network
from enroll_tool.evaluation.manifest import read_manifest
from enroll_tool.evaluation.protocol import accounts_of
from enroll_tool.recording import judge, record_clip
from enroll_tool.training.enrolment import enrol
from tests.hil.visits import simulate


def test_the_relay_pulses_for_the_right_lips_and_for_nobody_else(corpora, models):
    def takes(clips):
        return {clip.name: record_clip(clip.path, models).take for clip in clips}

    network = load_face_network(models)
    clips = read_manifest(corpora / "grid-door")
    accounts = {account.person: account for account in accounts_of(clips)}
    profiles = {
        name: enrol(takes(a.takes), takes(a.decoys), network=network).profile
        for name, a in accounts.items()
    }
    tests = {clip: record_clip(clip.path, models) for clip in clips if clip.role == "test"}
    granted = {clip: judge(Matcher(profiles, network), each).user for clip, each in tests.items()}

    owners = [clip for clip in tests if clip.person in accounts]
    right = [clip for clip in owners if clip.phrase == accounts[clip.person].phrase]
    wrong = [clip for clip in owners if clip not in right]
    assert all(user in (None, clip.person) for clip, user in granted.items())
    assert sum(bool(granted[clip]) for clip in right) >= 0.9 * len(right)
    assert not any(granted[clip] for clip in wrong)

    for name, profile in profiles.items():
        alone = Matcher({name: profile}, network)
        assert not any(judge(alone, tests[clip]).granted for clip in tests if clip.person != name)

    roster = Roster(members=tuple(Member(n, n, p.to_bytes()) for n, p in profiles.items()))
    for clip in list(tests)[::8]:
        run = simulate(roster, [(clip.name, read_clip(clip.path))], models, seed=0)
        users = [each.event.user for each in run.events if each.event.kind is Kind.GRANT]
        assert users == list(filter(None, [granted[clip]]))
        assert [level for _, level in run.pins["relay"]] == ([0, 1, 0] if users else [0])
        if users:
            _, (opened, _), (closed, _) = run.pins["relay"]
            assert closed - opened == pytest.approx(Config().door.unlock_seconds, abs=0.05)
