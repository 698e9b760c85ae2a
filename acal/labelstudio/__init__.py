"""Label Studio, through its SDK."""
