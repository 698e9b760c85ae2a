"""From what each file holds to one checked `Annotations`."""
