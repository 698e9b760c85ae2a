"""An attached project as it stands: its tasks, answers, model scores and status."""
