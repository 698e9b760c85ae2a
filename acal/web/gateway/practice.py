"""The page between practice tasks, which explains the last and leads to the next."""

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from acal.campaign.campaign import current_config
from acal.campaign.pay import has_rates
from acal.campaign.practice import go_on, own_practice, verdicts
from acal.store.links import Standing
from acal.web.gateway.files import relative
from acal.web.gateway.pages import for_annotator, number_in, own_form, render
from acal.web.gateway.state import Gateway


@for_annotator
async def show(request: Request, standing: Standing) -> Response:
    if not (standing.may_label and standing.is_practising) or standing.servable:
        return RedirectResponse("/", 303)
    return await run_in_threadpool(_page, Gateway.of(request), standing)


def _page(gateway: Gateway, standing: Standing) -> Response:
    project = gateway.project(standing)
    own = own_practice(project, standing)
    with project.store() as store:
        config, instructions = current_config(store), store.configs.current().instructions
    copy, explained = None, None
    if own.to_explain:
        task, copy = own.to_explain
        images = (link for field in config.image_fields for link in field.links(task.data))
        explained = {
            "texts": config.text(task.data),
            "images": [relative(gateway.studio, link) for link in images],
            "verdicts": verdicts(config, copy),
            "explanation": task.explanation,
        }
    values = {"instructions": instructions, "is_paid": has_rates(project.settings)}
    return render("practice.html", own=own, copy=copy, explained=explained, **values)


@for_annotator
async def proceed(request: Request, standing: Standing) -> Response:
    gateway, read = Gateway.of(request), number_in(await own_form(request), "read")
    async with gateway.seen(standing).practising:
        latest = await gateway.standing(request)
        if latest and latest.may_label and latest.is_practising:
            await run_in_threadpool(go_on, gateway.project(latest), latest, read)
    gateway.wake(None)
    return RedirectResponse("/", 303)


ROUTES = [Route("/practice", show), Route("/practice", proceed, methods=["POST"])]
