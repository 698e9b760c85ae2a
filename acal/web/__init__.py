"""What is served: the ML backend's routes, the dashboard, the gateway and the report."""
