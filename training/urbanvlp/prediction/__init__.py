"""Predict an indicator for every region from frozen image features and the regions that have a value.

Start at ``estimation.estimate_indicator``; ``evaluation`` compares predictors on held-out regions.
"""
