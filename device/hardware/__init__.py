"""Cameras, the clip decoder, pins and watchdog, with their mocks."""
