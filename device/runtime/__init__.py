"""The running door: wiring, supervision, the frame loop and the doctor."""
