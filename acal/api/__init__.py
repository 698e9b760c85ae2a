"""The Python API, which `acal` itself exposes."""

from acal.analysis.validation import ModelKind
from acal.api.evaluating import evaluate
from acal.api.figures import agreement, camps, judge, load_model, plan
from acal.formats.reader import read

__all__ = ["ModelKind", "agreement", "camps", "evaluate", "judge", "load_model", "plan", "read"]
