from tests.campaign.stored import underway

__all__ = ["underway"]
