"""Stand-ins for a camera, pins and light, so that a door runs with no hardware."""
