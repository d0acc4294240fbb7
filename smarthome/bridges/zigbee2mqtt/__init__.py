"""Zigbee devices, through Zigbee2MQTT and its MQTT broker."""
