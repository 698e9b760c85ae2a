"""An workspace, and the handle on each project that is attached to it."""
