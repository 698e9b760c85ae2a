from tests.manage.stored import underway

__all__ = ["underway"]
