"""Erases people who asked for it, from Label Studio's projects and then from the store."""

from acal.campaign.campaign import Campaign
from acal.store.ledger import Ledger
from acal.store.tables import Answer, Inbox, Member, Status, now


def finish_erasures(campaign: Campaign, ledger: Ledger) -> None:
    for member in ledger.find(Member, status=Status.ERASING):
        if inbox := ledger.first(Inbox, member_id=member.id):
            campaign.studio.projects.delete(inbox.id)
            ledger.remove(Inbox, id=inbox.id)
            ledger.commit()
        answers = ledger.frame(Answer, "source_id direct copy_id mirror_id", member_id=member.id)
        elsewhere = answers[answers["direct"] | answers["copy_id"].notna()]["source_id"]
        for annotation in (*elsewhere, *answers["mirror_id"].dropna()):
            campaign.studio.tasks.delete_annotation(int(annotation))
        ledger.remove(Member, id=member.id)
        ledger.project.training_requested_at = now()
        ledger.commit()
