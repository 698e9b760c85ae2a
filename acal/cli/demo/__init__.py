"""A whole campaign on this machine: Label Studio, acal, and annotators who answer by themselves."""
