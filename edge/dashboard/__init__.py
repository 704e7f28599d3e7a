"""The grower's dashboard: an MQTT subscriber, its SQLite store and a web page."""
