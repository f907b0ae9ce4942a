"""One file for each job kind, named after it. Each defines ``KIND``; see ``training.runner.kinds``."""
