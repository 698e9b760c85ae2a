"""One pass: sync, plan, deliver, mirror."""
