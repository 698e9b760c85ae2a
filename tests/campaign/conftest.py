from tests.campaign.stored import fresh, run, underway

__all__ = ["fresh", "run", "underway"]
