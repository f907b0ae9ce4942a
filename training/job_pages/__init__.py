"""The pages, API and WebSockets through which admins launch and follow jobs."""
