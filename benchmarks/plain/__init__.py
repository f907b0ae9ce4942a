"""The baselines: each feature as a short script on the stock libraries would do it."""
