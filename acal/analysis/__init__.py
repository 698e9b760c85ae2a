"""What the answers say of the team: its camps, its precision, and who a model speaks for."""
