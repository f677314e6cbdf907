"""Chromium with a fake camera that plays drawn faces, and a console on loopback for it."""

import shutil
import threading
from contextlib import contextmanager

import cv2
import numpy as np

from enroll_tool.console.server import Server
from enroll_tool.drawn_faces import HEIGHT, WIDTH, perform

TIMEOUT_MS = 180_000  # only a failing test waits this long
FPS = 25
FLAGS = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--mute-audio",
    "--deny-permission-prompts",
    "--use-fake-device-for-media-stream",
]


def find_chromium():
    return shutil.which("chromium") or shutil.which("chromium-browser")


def visits(person, phrases, first_take=0, rest=1.0):
    """One picture after another, of someone who mouths each phrase and rests between."""
    for take, phrase in enumerate(phrases, first_take):
        yield from (frame.image for frame in perform(person, phrase, take, fps=FPS, rest=rest))


class FakeCamera:
    """Chromium opens the file whenever a page starts the camera, and plays it round and round."""

    def __init__(self, folder):
        self.path = folder / "camera.y4m"
        self.play([np.zeros((HEIGHT, WIDTH, 3), np.uint8)])

    def play(self, images):
        draft = self.path.with_suffix(".draft")
        with draft.open("wb") as file:
            file.write(f"YUV4MPEG2 W{WIDTH} H{HEIGHT} F{FPS}:1 Ip A1:1 C420jpeg\n".encode())
            for image in images:
                file.write(b"FRAME\n" + cv2.cvtColor(image, cv2.COLOR_BGR2YUV_I420).tobytes())
        draft.replace(self.path)


@contextmanager
def chromium(camera):
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=TIMEOUT_MS)
    flags = [*FLAGS, f"--use-file-for-fake-video-capture={camera.path}"]
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_chromium(), args=flags)
        yield browser
        browser.close()


@contextmanager
def serving(console):
    server = Server(console)
    thread = threading.Thread(target=server.run)
    thread.start()
    try:
        yield server
    finally:
        server.stop()
        thread.join()
