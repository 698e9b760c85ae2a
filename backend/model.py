"""acal as a `LabelStudioMLBase`, for teams that deploy with `label-studio-ml start backend`.

It serves the same predictions as `acal up`, for the projects attached in ACAL_HOME.
"""

import subprocess
import sys
from typing import Any

from label_studio_ml.model import LabelStudioMLBase

from acal.campaign.jobs import own_workspace
from acal.campaign.learning import predictions


class AcalBackend(LabelStudioMLBase):  # type: ignore[misc]
    """Holds no state, as the stock server makes a new one at every setup call."""

    TRAIN_EVENTS = predictions.TRAINING_ACTIONS

    def predict(self, tasks: list[dict[str, Any]], **_: object) -> list[dict[str, Any]]:
        project = tasks and predictions.named_project(own_workspace(), tasks[0].get("project"))
        if not project:
            return []
        project.models.serve_latest()  # The setup call has named it, and nothing loads it ahead.
        return predictions.predict(project, tasks)

    def fit(self, tasks: object, workdir: object = None, **event: Any) -> dict[str, int]:
        # This runs in a fork of the server, where torch and open connections are not safe to use.
        project = str(int(event["data"]["project"]["id"]))
        done = subprocess.run([sys.executable, "-m", "acal", "train", "--project", project])
        return {"exit_status": done.returncode}
