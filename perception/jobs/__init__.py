"""The job kinds of perception; see ``training.runner.kinds``."""
