"""What PostgreSQL holds in place of a shared disk. On SQLite these tables stay empty."""
