"""Launch, deliver, run and recover jobs of any kind."""
