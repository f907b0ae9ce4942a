"""Each has a ``TITLE``, a ``size(bench)`` in words, and a ``measure(bench)`` that yields figures."""
