"""The speed benchmark's set-up, which `make bench` needs before it times anything."""

from benchmarks.speed import crowd, gather, train
from device.matching.matcher import Matcher
from device.vision.face_network import load_face_network
from enroll_tool.recording import judge, record_clip


def test_the_drawn_owner_is_known_among_the_made_up_crowd(tmp_path, models):
    gather(None, tmp_path)
    matcher = Matcher(crowd(train(tmp_path, models), 10), load_face_network(models))
    visit = record_clip(min((tmp_path / "tests").iterdir()), models)
    assert judge(matcher, visit).user == "owner"
