"""`acal up` has a real model label a project of the real Label Studio."""

from acal.campaign.ask import ProjectRun, ask_status, start_asking
from acal.llm.setup import Setup
from tests.servers import wait_for


def test_the_server_asks_about_old_and_new_tasks_and_annotators_see_none_of_it(
    lab, llama_server, monkeypatch
):
    monkeypatch.setenv("ACAL_LLM_API_KEY", llama_server.key)
    lab.start(3, team=["one"], model="embeddings")
    project = lab.attached
    run = ProjectRun(project, Setup(endpoint=llama_server.url, llm=llama_server.model, trial=1))
    run.try_out()
    start_asking(project, run, run.stamp)

    def labelled():
        campaign = project.campaign()
        return campaign.judges.on(campaign.question()).covered.sum()

    lab.up()
    wait_for(lambda: labelled() == 3, "the first labels")
    lab.add_tasks([{"text": "Thank you, that was a great help!"}])
    wait_for(lambda: labelled() == 4, "the new task's label")
    assert ask_status(project).tally.graded == 4
    assert not any(task["predictions"] for task in lab.tasks(lab.inbox("one")))
    assert lab.status()["annotations"] == 0
