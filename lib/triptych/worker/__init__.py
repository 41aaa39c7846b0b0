"""The link between the driver and the runtime: starting it, and the calls that it makes."""
