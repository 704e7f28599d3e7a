"""The robot's service: camera and commands in, MQTT out."""
