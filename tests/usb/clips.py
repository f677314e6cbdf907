"""Clips of drawn people, which prove the plumbing and say nothing about accuracy."""

from enroll_tool.drawn_faces import PEOPLE, perform, write_clip

PASSWORD = "open my wifi"
OTHER_PHRASES = ("bob may fly", "we go home", "five of us")


def clip(folder, person=0, phrase=PASSWORD, take=0):
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{person} {phrase} {take}.mp4"
    write_clip(path, perform(PEOPLE[person], phrase, take))
    return path


def takes(folder, person=0, numbers=range(4), phrase=PASSWORD):
    for number in numbers:
        clip(folder, person, phrase, number)
    return folder
