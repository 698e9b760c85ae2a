"""What an item's text and images say of its answers: the prior that people's answers refine."""

from acal.model.content.fitting import ContentFit, fit_content
from acal.model.content.model import ContentModel

__all__ = ["ContentFit", "ContentModel", "fit_content"]
