"""The manager's dashboard: server-rendered pages under /dashboard, behind a login."""
