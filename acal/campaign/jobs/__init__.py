"""How the two jobs run: the scheduler, child processes and RQ."""
