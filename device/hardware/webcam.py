"""A USB webcam, through Video4Linux."""

import os

import cv2

from device.hardware.camera import TIMEOUT, CameraError, Frames
from device.hardware.settings import CameraSettings
from device.vision.frame import Frame


def webcam(settings: CameraSettings) -> Frames:
    os.environ["OPENCV_VIDEOIO_V4L_SELECT_TIMEOUT"] = f"{TIMEOUT:.0f}"  # OpenCV's own is 10 s
    capture = cv2.VideoCapture(str(settings.device), cv2.CAP_V4L2)
    try:
        if not capture.isOpened():
            raise CameraError(f"cannot open {settings.device}")
        # Requests: the driver settles on the nearest that it has.
        capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"YUYV"))
        capture.set(cv2.CAP_PROP_FRAME_WIDTH, settings.width)
        capture.set(cv2.CAP_PROP_FRAME_HEIGHT, settings.width * 3 // 4)
        capture.set(cv2.CAP_PROP_FPS, settings.fps)
        while True:
            delivered, image = capture.read()
            if not delivered:
                raise CameraError(f"{settings.device} gives no picture")
            if image.shape[2:] != (3,):  # OpenCV passes some pixel formats through undecoded
                raise CameraError(f"{settings.device} has no pixel format that can be read")
            # The driver's stamp, so that a picture that has queued shows its age.
            yield Frame(capture.get(cv2.CAP_PROP_POS_MSEC) / 1000, image)
    finally:
        capture.release()
