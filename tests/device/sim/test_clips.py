import tracemalloc
from contextlib import suppress
from fractions import Fraction
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from device.hardware.hdr import HLG, PQ
from device.sim.clips import MAX_SECONDS, ClipError, is_clip, read_clip
from enroll_tool.drawn_faces import PEOPLE, perform, write_clip

SKIN = (120, 150, 200)
FORMATS = [
    ("mp4", "libx264"),
    ("mp4", "libx265"),
    ("mov", "libx264"),
    ("mov", "libx265"),
    ("mkv", "libx264"),
    ("webm", "libvpx"),
    ("webm", "libvpx-vp9"),
    ("avi", "libx264"),
    ("avi", "mjpeg"),
    ("avi", "mpeg4"),
    ("mpg", "mpeg1video"),
    ("mpg", "mpeg2video"),
]
QUIET = {"libx265": {"x265-params": "log-level=none:pools=none"}}


def card(index=0):
    """Skin, with a white top left corner and a bar that says which frame this is."""
    image = np.full((96, 128, 3), SKIN, np.uint8)
    image[:16, :32] = 255
    image[64:80, : 2 * (index % 64)] = 0
    return image


def index_on(image):
    return round((image[72, :, 1] < 75).sum() / 2)


def encode(path, codec="libx264", *, count=40, fps=25, times=None, draw=card, prepare=None, **mux):
    tick = Fraction(1, fps if times is None else 1000)
    with av.open(str(path), "w", options=mux) as container:
        stream = container.add_stream(codec, fps, QUIET.get(codec))
        stream.codec_context.height, stream.codec_context.width = draw(0).shape[:2]
        stream.codec_context.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.time_base = tick
        if prepare:
            prepare(stream)
        for index, time in enumerate(np.arange(count) / fps if times is None else times):
            picture = av.VideoFrame.from_ndarray(draw(index), format="bgr24")
            picture.pts, picture.time_base = round(time / tick), tick
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


def add_silence(container, seconds):
    stream = container.add_stream("aac", 8000)
    silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000 * seconds), np.float32), "fltp", "mono")
    silence.sample_rate, silence.pts = 8000, 0
    container.mux(stream.encode(silence) + stream.encode())


def refusal(path):
    """The error, which must come before any frame, in one line that names the file."""
    with pytest.raises(ClipError) as error:
        next(read_clip(path))
    name, _, cause = str(error.value).partition(": ")
    assert name == str(path)
    assert "\n" not in cause
    return cause


@pytest.mark.parametrize(("suffix", "codec"), FORMATS)
def test_every_format_gives_every_frame_in_order_and_on_time(tmp_path, suffix, codec):
    frames = list(read_clip(encode(tmp_path / f"clip.{suffix}", codec)))
    assert [index_on(frame.image) for frame in frames] == list(range(40))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(40) / 25, abs=1e-3)
    assert frames[5].image[40, 64] == pytest.approx(SKIN, abs=5)


@pytest.mark.parametrize(("fps", "kept"), [(15, 15), (60, 60), (240, 120)])
def test_frame_rates(tmp_path, fps, kept):
    frames = read_clip(encode(tmp_path / "clip.mp4", count=fps, fps=fps))
    assert [frame.time for frame in frames] == pytest.approx(np.arange(kept) / kept)


@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_a_variable_rate_keeps_its_times_but_starts_at_zero(tmp_path, suffix):
    times = 3 + np.cumsum(np.random.default_rng(0).integers(16, 90, 30)) / 1000
    frames = read_clip(encode(tmp_path / f"clip.{suffix}", times=times))
    assert [frame.time for frame in frames] == pytest.approx(times - times[0], abs=1e-3)


def test_a_browser_recording_has_no_duration(tmp_path):
    assert len(list(read_clip(encode(tmp_path / "clip.webm", "libvpx", live="1")))) == 40


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("turns", range(4))
def test_rotation_tags(tmp_path, turns, mirrored):
    def tag(stream):
        stream.set_display_rotation(90 * turns, hflip=mirrored)

    image = next(read_clip(encode(tmp_path / "clip.mov", count=3, prepare=tag))).image
    upright = np.rot90(card(), turns)[:, :: -1 if mirrored else 1]
    assert image.flags.c_contiguous
    assert cv2.absdiff(image, upright).mean() < 3


def test_pixels_become_square(tmp_path):
    def stretch(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    path = encode(tmp_path / "clip.mp4", count=3, prepare=stretch)
    assert next(read_clip(path)).image.shape == (96, 192, 3)


# BT.2408, table 1: an 18% grey card is 26 cd/m², which is 38% of either signal.
@pytest.mark.parametrize(("transfer", "white"), [(HLG, 0.75), (PQ, 0.58)])
def test_ten_bit_hdr_is_shown_in_standard_range(tmp_path, transfer, white):
    def hdr(stream):
        stream.codec_context.pix_fmt = "yuv420p10le"
        context = stream.codec_context
        context.color_trc, context.color_primaries, context.colorspace = transfer, 9, 9

    greys = np.full((96, 128, 3), round(0.38 * 255), np.uint8)
    greys[:, 64:] = round(white * 255)
    path = encode(tmp_path / "clip.mov", "libx265", count=3, draw=lambda _: greys, prepare=hdr)
    image = next(read_clip(path)).image
    assert image[48, 32] == pytest.approx([255 * (26 / 203) ** (1 / 2.4)] * 3, abs=5)
    assert image[48, 96].min() > 235


def test_4k_is_scaled_down_and_streamed(tmp_path):
    def quick(stream):
        stream.codec_context.options = {"preset": "ultrafast"}

    large = cv2.resize(card(), (3840, 2160))
    path = encode(tmp_path / "clip.mp4", count=12, draw=lambda _: large, prepare=quick)
    tracemalloc.start()
    shapes = [frame.image.shape for frame in read_clip(path)]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert shapes == [(720, 1280, 3)] * 12
    assert peak < large.nbytes / 2


@pytest.mark.parametrize("name", ["http:clip.mp4", "take%03d.png", "concat:a|b", "-é [1]*.txt"])
def test_a_name_is_only_a_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "clip.mp4", count=3).rename(name)
    assert len(list(read_clip(Path(name)))) == 3


def test_tags_need_not_be_utf8(tmp_path):
    path = encode(tmp_path / "clip.avi", "mjpeg", count=3)
    assert b"Lavf" in path.read_bytes()
    path.write_bytes(path.read_bytes().replace(b"Lavf", "Café".encode("latin-1")))
    assert len(list(read_clip(path))) == 3


def test_a_playlist_does_not_lead_to_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    encode(tmp_path / "other.mp4")
    Path("clip.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    assert "not a video" in refusal(Path("clip.mp4"))


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("clip.mp4", b"", "empty"),
        ("clip.mp4", b"\0" * 5000, "not a video"),
        ("notes.txt", b"open sesame\n" * 500, "not a video"),
        ("photo.jpg", cv2.imencode(".jpg", card())[1].tobytes(), "not a video"),
    ],
    ids=["empty", "zeros", "text", "photo"],
)
def test_files_that_are_not_video(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_paths_that_are_not_files(tmp_path):
    assert refusal(tmp_path / "missing.mp4") == "no such file"
    assert refusal(tmp_path) == "not a file"


@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv"])
def test_sound_may_outlast_the_pictures(tmp_path, suffix):
    with av.open(str(tmp_path / f"clip.{suffix}"), "w") as container:
        video = container.add_stream("libx264", 25, width=128, height=96)
        add_silence(container, seconds=3)
        for index in range(10):
            container.mux(video.encode(av.VideoFrame.from_ndarray(card(index), format="bgr24")))
        container.mux(video.encode())
    assert len(list(read_clip(tmp_path / f"clip.{suffix}"))) == 10


def test_sound_alone_and_a_single_picture(tmp_path):
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        add_silence(container, seconds=1)
    assert refusal(tmp_path / "sound.mp4") == "holds no video"
    assert refusal(encode(tmp_path / "still.mp4", count=1)) == "holds no video"


@pytest.mark.parametrize("kept", [0.23, 0.53, 0.83])
@pytest.mark.parametrize("suffix", ["mp4", "mov", "mkv", "avi", "mpg"])
def test_a_file_cut_short_is_refused(tmp_path, suffix, kept):
    def grainy(index):
        return card(index) // 2 + np.random.default_rng(index).integers(0, 60, (96, 128, 1), "u1")

    index_first = {"movflags": "faststart"} if suffix == "mp4" else {}
    codec = "mpeg2video" if suffix == "mpg" else "libx264"
    path = encode(tmp_path / f"clip.{suffix}", codec, count=60, draw=grainy, **index_first)
    content = path.read_bytes()
    path.write_bytes(content[: int(kept * len(content))])
    assert "cut short" in refusal(path)


def test_the_length_limit(tmp_path):
    longest = encode(tmp_path / "longest.mp4", count=2 * MAX_SECONDS, fps=2)
    assert len(list(read_clip(longest))) == 2 * MAX_SECONDS
    for name, options in ("long.mp4", {}), ("undeclared.mkv", {"live": "1"}):
        path = encode(tmp_path / name, count=2 * MAX_SECONDS + 2, fps=2, **options)
        assert f"{MAX_SECONDS} s" in refusal(path)


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clips")
    return [encode(folder / f"{codec}.{suffix}", codec, count=12) for suffix, codec in FORMATS]


@settings(max_examples=200)
@given(
    which=st.sampled_from(range(len(FORMATS))),
    damage=st.lists(st.tuples(st.floats(0, 0.999), st.integers(0, 255)), min_size=1, max_size=20),
)
def test_damage_gives_sound_frames_or_a_clip_error(sound_files, which, damage):
    content = bytearray(sound_files[which].read_bytes())
    for place, value in damage:
        content[int(place * len(content))] = value
    path = sound_files[which].with_name("damaged")
    path.write_bytes(content)
    with suppress(ClipError):
        frames = list(read_clip(path))
        assert frames[0].time == 0
        assert all(a.time < b.time <= MAX_SECONDS + 1 for a, b in pairwise(frames))
        assert len({frame.image.shape for frame in frames}) == 1


def test_real_mpeg_recordings(corpora):
    # One of them lost its first pictures when it was recorded, but is a sound stream.
    for name in "s1_bbaz6p.mpg", "s30_bbac3n.mpg", "damaged_s1_bbizzn.mpg":
        times = [frame.time for frame in read_clip(corpora / "grid-raw" / name)]
        assert times == pytest.approx(np.arange(75) / 25)


@pytest.mark.parametrize("name", ["00001.MTS", "no suffix", "take.video"])
def test_a_clip_is_known_by_its_content_whatever_its_name(tmp_path, name):
    path = write_clip(tmp_path / "take.m2ts", perform(PEOPLE[0], "")).rename(tmp_path / name)
    assert is_clip(path)
    assert len(list(read_clip(path))) == 20


def test_stray_files_are_no_clips_and_a_damaged_video_is_one(tmp_path):
    cv2.imwrite(str(tmp_path / "photo.jpg"), np.zeros((8, 8), np.uint8))
    write_clip(tmp_path / "still.mp4", list(perform(PEOPLE[0], ""))[:1]).rename(tmp_path / "a.HEIC")
    (tmp_path / "notes.txt").write_text("take one")
    (tmp_path / "folder").mkdir()
    (tmp_path / "broken.MOV").write_text("nothing")
    assert [path.name for path in tmp_path.iterdir() if is_clip(path)] == ["broken.MOV"]
