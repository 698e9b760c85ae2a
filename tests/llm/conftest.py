import json
from pathlib import Path

import pytest

from tests.mock_llm import model, quick_retries

__all__ = ["model", "quick_retries"]


class Asker:
    """`acal ask` on a file in the working folder."""

    def __init__(self, acal, url):
        self._acal, self.url = acal, url
        Path("guide.txt").write_text("How does this message come across?")
        self.tasks(12)

    def tasks(self, texts):
        texts = [f"Message {n}" for n in range(texts)] if isinstance(texts, int) else texts
        rows = (json.dumps({"id": f"m{n}", "text": text}) for n, text in enumerate(texts))
        Path("tasks.jsonl").write_text("\n".join(rows))

    def command(self, *more, file="tasks.jsonl", labels="Friendly,Neutral,Pointed", llm="small"):
        question = ["--labels", labels] if labels else []
        model = ["--endpoint", self.url, "--llm", llm, "--instructions", "guide.txt"]
        return ["ask", file, *question, *model, "-o", "labels.csv", *map(str, more)]

    def __call__(self, *more, **options):
        return self._acal(*self.command(*more, **options))

    def figures(self, *more, **options):
        outcome = self("--yes", "--json", *more, **options)
        assert outcome.status == 0, outcome.err
        return json.loads(outcome.out)


@pytest.fixture
def ask(acal, model, quick_retries, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Asker(acal, model.url)
