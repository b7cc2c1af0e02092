"""The nodes. Each one is wiring: it subscribes, converts, calls a stage of the loop and publishes."""
