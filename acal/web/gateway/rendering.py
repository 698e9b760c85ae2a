"""The gateway's own pages."""

from functools import cache

from jinja2 import Environment
from markdown_it import MarkdownIt
from markupsafe import Markup
from starlette.responses import HTMLResponse

from acal.campaign.pay import reference
from acal.web.report.environment import environment

# The manager's instructions are HTML and may show media, but no script runs on these pages.
_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src * data:; media-src *; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)


def render(template: str, status: int = 200, /, **values: object) -> HTMLResponse:
    page = _environment().get_template(template).render(values)
    return HTMLResponse(page.encode(errors="replace"), status, {"content-security-policy": _POLICY})


def notice(heading: str, text: str, status: int = 200) -> HTMLResponse:
    return render("notice.html", status, heading=heading, text=text)


@cache
def _environment() -> Environment:
    jinja = environment("acal.web.gateway")
    markdown = MarkdownIt("commonmark", {"html": False})
    jinja.filters["markdown"] = lambda text: Markup(markdown.render(text))
    jinja.globals["reference"] = reference
    return jinja
