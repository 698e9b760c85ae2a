"""Older names."""

from acal.campaign.erasure import erase_annotator
from acal.campaign.team import set_limits

__all__ = ["erase_annotator", "set_limits"]
