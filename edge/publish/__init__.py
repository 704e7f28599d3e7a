"""Results on their way out: files, messages, MQTT and the outbox."""
