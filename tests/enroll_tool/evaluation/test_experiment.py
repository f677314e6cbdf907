"""The protocol's bookkeeping, with a method that reads its scores off the clips' names."""

from dataclasses import dataclass
from pathlib import Path

import pytest

from device.errors import LipgateError
from device.matching.verdict import Verdict
from enroll_tool.evaluation import experiment, rosters
from enroll_tool.evaluation.manifest import Clip
from enroll_tool.evaluation.protocol import Case, Outcome, Presentation, Trial, accounts_of
from enroll_tool.evaluation.report import page
from enroll_tool.evaluation.summary import summarise
from enroll_tool.evaluation.tables import roster_table
from enroll_tool.evaluation.workers import Workers


def clip(name, person, phrase="open", role="test", session=1):
    return Clip(name, Path(person, name), person, phrase, role, session)


CLIPS = [
    clip("take", "ann", role="enrol"),
    clip("take", "<b>failed", role="enrol"),
    clip("2", "ann"),
    clip("dark", "ann"),
    clip("-1", "ann", session=2),
    clip("1", "ann", "shut"),
    clip("-3", "<b>failed"),
]


def _scored(score):
    return Outcome("wrong password", score, score >= 0, face_score=score + 1)


class ByName:
    note = ""

    def acquire(self, footage, probe):
        return "too dark" if probe.clip.name == "dark" else None

    def enrol(self, footage, accounts, workers):
        self.failures = {each: "no good takes" for each in accounts if "failed" in each.person}
        return self

    def score(self, probes, accounts):
        scores = [float(probe.clip.name) - 5 * bool(probe.alteration) for probe in probes]
        return [[_scored(score)] * len(accounts) for score in scores]

    def findings(self, trials):
        return {}


def run(clips=CLIPS, alterations=(), sample=None):
    return experiment.run(clips, ByName(), None, Workers(), alterations, sample)


def test_no_trial_is_dropped_and_sessions_are_apart():
    summary = summarise("", "", run())
    first, second = summary.sessions.values()
    assert (first.frr.errors, first.frr.trials) == (2, 3)  # the dark clip, and the failed account
    assert {case: (rate.errors, rate.trials) for case, rate in first.far.items()} == {
        Case.A: (1, 1),
        Case.B: (0, 3),
        Case.C: (0, 1),
    }
    assert first.cases[Case.A].eer == pytest.approx(2 / 3)
    assert (first.failures_to_acquire, first.clips, len(summary.failures_to_enrol)) == (1, 4, 1)
    assert (second.frr.errors, second.frr.trials) == (1, 1)


def test_conditions_meet_every_account_and_attacks_only_their_owners():
    result = run(alterations=["dim", "reversed", "reordered"])
    assert len(result.conditions["dim"]) == 2 * 4
    assert [trial.case for trial in result.attacks["reversed"]] == [Case.GENUINE] * 3
    summary = summarise("", "", result)
    assert summary.conditions["dim"].frr.errors == 3
    assert (summary.attacks["reversed"].best_score, summary.attacks["reordered"]) == (-3, None)


def test_a_sample_is_compared_with_its_own_clips_as_recorded():
    clips = [CLIPS[0], *(clip(str(n), "ann", session=2) for n in (-1, -2, 7, 8, -3, -4))]
    summary = summarise("", "", run(clips, ["dim", "reversed"], sample=3))
    assert (summary.unaltered.frr.errors, summary.unaltered.frr.trials) == (2, 3)
    assert summary.conditions["dim"].frr.trials == summary.attacks["reversed"].granted.trials == 3


def test_two_tries_are_two_different_clips_of_one_account():
    clips = [CLIPS[0], *(clip(name, "ann") for name in ("1", "-1", "-2", "-3"))]
    assert summarise("", "", run(clips)).sessions[1].admitted_within_two_tries == 3 / 6
    clips += [clip("take", "bo", role="enrol"), clip("-1", "bo")]
    assert summarise("", "", run(clips)).sessions[1].admitted_within_two_tries == pytest.approx(0.4)


def test_strangers_faces_are_counted_even_where_the_password_stops_them():
    clips = [CLIPS[0], *(clip(name, "bo") for name in ("-0.5", "-2", "-5", "dark"))]
    faces = summarise("", "", run(clips)).sessions[1].strangers_faces
    assert (faces.passed, faces.trials, faces.median, faces.highest) == (1, 4, -1, 0.5)


@pytest.mark.parametrize(
    ("tests", "ending"),
    [
        ([("1", "ann"), ("-1", "bo")], "1 of 1 tries; strangers, 0 of 1 tries. Nothing failed."),
        ([("dark", "ann")], "because the face was too dark. Put more light on it."),
        ([("1", "ann"), ("1", "ann", "shut")], "a longer one, with sounds that show on the lips."),
        ([("dark", "ann"), ("1", "bo")], "do not rely on lips alone."),
    ],
)
def test_the_headline_gives_the_gravest_fault_and_its_remedy(tests, ending):
    clips = [CLIPS[0], *(clip(*each) for each in tests)]
    assert summarise("", "default", run(clips)).headline.endswith(ending)


def test_too_many_trials_are_refused_before_any_work():
    roles = ("enrol", "test")
    with pytest.raises(LipgateError, match="more than 2,000,000 trials"):
        run([clip("1", str(n), role=role) for n in range(1500) for role in roles])


@pytest.mark.parametrize("clips", [CLIPS, [CLIPS[1], CLIPS[3]]], ids=["some", "nothing scored"])
def test_the_report_is_self_contained_and_names_stay_text(clips):
    result = run(clips, ["dim", "reversed"])
    html = page(summarise("<i>", "default", result), result.trials)
    assert "&lt;b&gt;failed" in html
    assert not any(text in html for text in ("<b>", "<i>", "<script", "<link", "://"))
    assert html.count("src=") == html.count('src="data:') > 0


@dataclass
class Lookalikes:
    """A matcher that grants everyone as themself, and takes person 0 for person 1."""

    profiles: dict

    @property
    def footage(self):
        return self

    def recording(self, probe):
        return probe.clip.person

    def matcher(self, roster):
        assert len({account.person for account in roster}) == len(roster)
        return [account.person for account in roster]


def test_a_stranger_meets_every_other_person_once_at_each_roster_size(monkeypatch):
    def judge(roster, person):
        fits = [user for user in roster if user == person or (person, user) == ("0", "1")]
        return Verdict("", user=fits[0] if len(fits) == 1 else None)

    monkeypatch.setattr(rosters, "judge_by_each", lambda each, who: [judge(r, who) for r in each])
    people = [str(n) for n in range(11)]
    accounts = accounts_of(
        clip("", p, phrase, "enrol") for p in people for phrase in ("open", "up")
    )
    trials = [
        Trial(
            account,
            Presentation(clip("", person)),
            Outcome("", granted=bool(judge([account.person], person).user)),
        )
        for account in accounts
        if account.phrase == "open"
        for person in people
    ]
    attempts = rosters.try_rosters(Lookalikes(dict.fromkeys(accounts)), accounts, trials, Workers())

    summary = summarise("", "", experiment.Experiment("", [], {}, [], {}, {}, attempts, {}))
    one, five, many = summary.rosters
    assert roster_table(summary).rows[-1] == ["25", "–", "too few people to tell", "–"]
    assert (one.false_accepts.errors, one.false_accepts.trials) == (1, 11 * 10)
    assert (five.false_accepts.errors, five.false_accepts.trials) == (1, 11 * 2)
    assert (one.false_rejects.errors, five.false_rejects.trials) == (0, 11)
    assert (many.false_accepts, many.false_rejects) == (None, None)
    assert many.extrapolated_bound == pytest.approx(1 - (1 - one.false_accepts.interval[1]) ** 25)
