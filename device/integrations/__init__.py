"""Optional links to a building: MQTT and OSDP."""
