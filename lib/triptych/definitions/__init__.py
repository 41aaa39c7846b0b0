"""What a job is made of: its keys, its inputs and its plan. Jobs get these through the SDK."""
