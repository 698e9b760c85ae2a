"""Erases people who asked for it: from Label Studio's projects, the store and the models."""

from contextlib import suppress
from shutil import rmtree

from acal.campaign.campaign import Campaign
from acal.campaign.scores import pool_scores_path, test_scores_path
from acal.store.database import BusyError
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Assignment, Inbox, Member, SharedPrediction, Status, now

_TRAINING_WAIT_SECONDS = 5


def finish_erasures(campaign: Campaign, ledger: Ledger) -> None:
    for member in ledger.find(Member, status=Status.ERASING):
        _erase_answers(campaign, ledger, member)
        # A version in training may still hold their answers, so a later pass waits for its end.
        with suppress(BusyError), campaign.training_alone(wait=_TRAINING_WAIT_SECONDS):
            if member.user_id is not None:
                _forget_models(campaign, ledger)
            ledger.remove(Member, id=member.id)
            ledger.commit()


def retrain(campaign: Campaign, ledger: Ledger) -> None:
    """Ask for a new version, if there is an old one and something to learn from."""
    counted = [member.id for member in ledger.find(Member, left_out=False)]
    answer = ledger.first(Answer, member_id=counted, current=True, skipped=False)
    if answer and campaign.versions.latest():
        ledger.project.training_requested_at = now()


def _erase_answers(campaign: Campaign, ledger: Ledger, member: Member) -> None:
    if inbox := ledger.first(Inbox, member_id=member.id):
        campaign.studio.projects.delete(inbox.id)
        ledger.remove(Inbox, id=inbox.id)
        ledger.commit()
    for answer in ledger.find(Answer, member_id=member.id):
        # The id of an annotation that is gone may since have been given to somebody else's.
        if not answer.deleted and (answer.direct or answer.copy_id is not None):
            campaign.studio.tasks.delete_annotation(answer.source_id)
        if answer.mirror_id is not None:
            campaign.studio.tasks.delete_annotation(answer.mirror_id)
        ledger.remove(Answer, id=answer.id)
        ledger.commit()
    ledger.remove(Assignment, member_id=member.id)
    ledger.commit()


def _forget_models(campaign: Campaign, ledger: Ledger) -> None:
    campaign.versions.forget()
    pool_scores_path(campaign).unlink(missing_ok=True)
    rmtree(test_scores_path(campaign, "any").parent, ignore_errors=True)
    for shared in ledger.find(SharedPrediction):
        shared.score = None  # The next version replaces it.
    retrain(campaign, ledger)
