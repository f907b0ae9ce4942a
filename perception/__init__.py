"""What people feel: votes, concepts, calibrations, comparisons and surveys."""
