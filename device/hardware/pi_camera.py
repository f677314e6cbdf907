"""A Raspberry Pi camera module, through picamera2."""

from typing import Any

from device.hardware.camera import TIMEOUT, CameraError, Frames
from device.hardware.exposure import FaceExposure, time_and_gain
from device.hardware.settings import CameraSettings
from device.vision.frame import Frame
from device.vision.tone import Tone

_METERING = {"spot": "Spot", "centre": "CentreWeighted", "matrix": "Matrix"}
_LONGEST_MISSED = 1.02  # a mode whose limit is 29.97 fps will do for 30


def pi_camera(settings: CameraSettings, exposure: FaceExposure) -> Frames:
    camera, tone = _open()
    try:
        camera.configure(_configuration(camera, settings))
        camera.start()
        offered = camera.camera_controls
        asked: tuple[float | None, int] = None, settings.mains_hz or exposure.mains_hz
        camera.set_controls(_advertised(_against_flicker(asked[1]), offered))
        while True:
            wanted = exposure.wanted, settings.mains_hz or exposure.mains_hz
            if wanted != asked:
                camera.set_controls(_exposure_controls(*wanted, settings.fps, offered))
                asked = wanted
            with camera.captured_request(wait=TIMEOUT) as request:
                metadata, image = request.get_metadata(), request.make_array("main")
            exposure.current = metadata["ExposureTime"] / 1e6 * metadata["AnalogueGain"]
            yield Frame(metadata["SensorTimestamp"] / 1e9, image, tone, exposure.current)
    except TimeoutError as error:  # all that a pulled cable gives is silence
        raise CameraError(f"no picture for {TIMEOUT:g} s") from error
    except RuntimeError as error:
        raise CameraError(str(error)) from error
    finally:
        camera.cancel_all_and_flush()  # or stopping would wait behind the capture that timed out
        camera.close()


def _open() -> tuple[Any, Tone]:
    try:
        from picamera2 import Picamera2

        # Asked first, since Picamera2() leaks a descriptor each time that it finds no camera.
        if not Picamera2.global_camera_info():
            raise CameraError("none found")
        return Picamera2(), Tone.PI_5 if Picamera2.platform.name == "PISP" else Tone.PI_4
    except ImportError as error:
        raise CameraError(f"{error}; apt install python3-picamera2") from error
    except (IndexError, RuntimeError) as error:  # older releases raise the first for no camera
        raise CameraError(f"none found, or it is in use ({error})") from error


def _configuration(camera: Any, settings: CameraSettings) -> dict[str, Any]:
    mode = _widest_mode(camera.sensor_modes, settings.fps)
    _, _, view_width, view_height = mode["crop_limits"]
    # In the sensor's own shape, since any other is cut out of the view.
    size = settings.width // 2 * 2, round(settings.width * view_height / view_width / 2) * 2
    return camera.create_video_configuration(
        main={"size": size, "format": "RGB888"},  # which, despite its name, is B, G, R
        raw=None,
        sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
        buffer_count=4,
        controls=_controls(camera.camera_controls, settings),
    )


def _widest_mode(modes: list[dict[str, Any]], fps: float) -> dict[str, Any]:
    """Left to itself, libcamera serves a small picture from a crop of the sensor's middle."""
    modes = [mode for mode in modes if "crop_limits" in mode]
    if not modes:
        raise CameraError('the first camera is no Pi camera module; try kind = "webcam"')

    def merit(mode: dict[str, Any]) -> tuple[bool, int, int, int]:
        _, _, width, height = mode["crop_limits"]
        fast_enough = mode["fps"] * _LONGEST_MISSED >= fps
        # Of two with the same view, the binned one is less noisy and lighter on memory.
        return (
            fast_enough,
            round((width * height) ** 0.5 / 100),
            -mode["size"][0],
            mode["bit_depth"],
        )

    return max(modes, key=merit)


def _controls(offered: dict[str, Any], settings: CameraSettings) -> dict[str, Any]:
    from libcamera import controls

    period = round(1e6 / settings.fps)
    wanted = {
        "FrameDurationLimits": (period, period),
        "AeMeteringMode": getattr(controls.AeMeteringModeEnum, _METERING[settings.metering]),
        "ExposureValue": float(settings.exposure_stops),
        "AfMode": controls.AfModeEnum.Manual,  # a hunting lens would look like motion
        "LensPosition": 1 / settings.focus_metres,
    }
    return _advertised(wanted, offered)


def _exposure_controls(
    exposure: float | None, mains_hz: int, fps: float, offered: dict[str, Any]
) -> dict[str, Any]:
    microseconds, gain = 0, 0.0  # which hand each back to the camera's own metering
    if exposure is not None:
        seconds, gain = time_and_gain(exposure, 1 / fps, mains_hz, offered["AnalogueGain"][:2])
        microseconds = max(round(1e6 * seconds), offered["ExposureTime"][0], 1)
    wanted = {"ExposureTime": microseconds, "AnalogueGain": gain}
    return _advertised(wanted | _against_flicker(mains_hz), offered)


def _against_flicker(mains_hz: int) -> dict[str, Any]:
    from libcamera import controls

    mode = controls.AeFlickerModeEnum.Manual  # libcamera has no automatic one
    return {"AeFlickerMode": mode, "AeFlickerPeriod": round(1e6 / (2 * mains_hz))}


def _advertised(wanted: dict[str, Any], offered: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in wanted.items() if name in offered}
