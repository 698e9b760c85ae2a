"""One request to a model, through OpenAI's client: what it may carry, and what its errors mean."""

import re
import threading
import time
from contextlib import suppress
from email.utils import mktime_tz, parsedate_tz
from typing import Any, NamedTuple

import httpx
import openai

from acal.errors import Note, Use
from acal.llm.form import Form
from acal.llm.replies import Failure, Reply, read_reply, shortened, visible_words
from acal.llm.setup import Setup, SetupError

_RETRIES = 4
_TIMEOUT = httpx.Timeout(600, connect=10)
_LONGEST_WAIT_SECONDS, _DAY_SECONDS = 600, 86_400
_THINKING_TOKENS = 4096
_TEMPLATE_TOKENS = 128
"""What a server's chat template adds to the messages, at most."""
_ABOUT_THE_REQUEST = (400, 403, 413, 422, 500)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance|insufficient (credit|balance)", re.I)
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|too long|too many tokens|max.model.len", re.I
)
_FILTERED = re.compile(r"content[ _](filter|policy|management)|invalid_prompt|moderation", re.I)
_NO_MODEL = re.compile(
    r"(unknown|invalid|no such) model|model.*(not found|not exist|not a valid)|pinned", re.I
)


class Outcome(NamedTuple):
    reply: Reply | None = None
    """With no reply and no trouble, the request is to be made again."""
    trouble: Note | None = None
    """It may pass, so nothing is kept."""
    tokens_in: int = 0
    tokens_out: int = 0
    pause: float = 0
    """For so many seconds, any other request would meet the same trouble."""


class _Halted(BaseException):
    """The client would catch an `Exception`, and retry."""


class Endpoint:
    """It learns what the server takes. Several threads can ask at once."""

    def __init__(self, setup: Setup, key: str, form: Form) -> None:
        if not (key.isascii() and key.isprintable()):
            raise SetupError("ACAL_LLM_API_KEY holds characters that no key has. Copy it again.")
        self._setup, self._key, self._form = setup, key, form
        self.has_answered = False
        self.halted = threading.Event()
        """While it is set, no request is sent or retried."""
        self.most_out = 32 + 16 * len(form.asked)
        self._not_before = self._answered_at = 0.0
        schema = {"name": "labels", "strict": True, "schema": form.schema}
        self._options: dict[str, Any] = {
            "role": "system",
            "limit": "max_tokens",
            "temperature": 0,
            "logprobs": True,
            "top_logprobs": 20,
            "response_format": {"type": "json_schema", "json_schema": schema},
        }
        http = httpx.Client(
            timeout=_TIMEOUT,
            limits=httpx.Limits(max_connections=None, max_keepalive_connections=setup.concurrency),
            follow_redirects=False,
            # A proxy is for other machines.
            trust_env=httpx.URL(setup.endpoint).host not in ("localhost", "127.0.0.1", "::1"),
            event_hooks={
                "request": [self._sign, self._wait_for_turn],
                "response": [self._note_throttling],
            },
        )
        self._client = openai.OpenAI(
            api_key="unused", base_url=setup.endpoint, max_retries=_RETRIES, http_client=http
        )

    def most_in(self, message: str) -> int:
        """No token is shorter than a byte. Some services count the schema as input."""
        form = self._form
        return len(f"{form.system}{form.schema}{message}".encode()) + _TEMPLATE_TOKENS

    def ask(self, message: str, most_out: int) -> Outcome:
        """Raises where no request can succeed until someone mends the set-up."""
        options, began = self._options, time.monotonic()
        while True:
            try:
                response = self._send(message, most_out, options)
            except _Halted:
                return Outcome()
            except openai.APIConnectionError as error:
                cause = self._clean(str(error.__cause__ or error)).rstrip(".")
                told = f"{self._setup.endpoint} does not answer ({cause})."
                trouble = Note(f"{told} Check the address, and that its server is running.")
                return Outcome(trouble=trouble, pause=float(not self.has_answered))
            except openai.APIStatusError as error:
                status, said = error.status_code, error.response.text
                may_adapt = status in _ABOUT_THE_REQUEST and not self.has_answered
                if may_adapt and (fewer := _without_refused(options, said)):
                    options = fewer
                elif status != 429 or _NO_CREDIT.search(said):
                    return self._refusal(error, most_out)
                elif throttled := self._throttled(error.response, began):
                    return throttled
                continue
            # Only now, since an error can repeat a task's text, and that could name an option.
            self._options = options
            return self._outcome(response, message, most_out)

    def require_model(self) -> None:
        """llama.cpp answers to any name, and its labels would go under the wrong one."""
        with suppress(openai.APIError, _Halted, ValueError, LookupError, TypeError):
            listing = self._client.with_options(max_retries=0, timeout=10)
            (only,) = listing.models.with_raw_response.list().http_response.json()["data"]
            names = " ".join([only["id"], *only.get("aliases", ())]).casefold()
            if only["owned_by"] == "llamacpp" and self._setup.llm.casefold() not in names:
                raise self._no_model(f"It serves only {self._clean(only['id'])}.")

    def _send(self, message: str, most_out: int, options: dict[str, Any]) -> httpx.Response:
        sent, system = dict(options), self._form.system
        if sent.pop("role") == "system":
            turns = [("system", system), ("user", message)]
        else:
            turns = [("user", f"{system}\n\n{message}")]
        sent[sent.pop("limit")] = most_out
        sent["messages"] = [{"role": role, "content": content} for role, content in turns]
        # The typed method spends longer on its arguments than a quick server does on the reply.
        body = {"model": self._setup.llm, **sent}
        return self._client.post("/chat/completions", cast_to=httpx.Response, body=body)

    def _outcome(self, response: httpx.Response, message: str, most_out: int) -> Outcome:
        try:
            completion = response.json()
            choice, usage = completion["choices"][0], completion.get("usage") or {}
            reply = read_reply(choice, self._form)
            # A server that does not count is charged the most that it could have.
            tokens_in = int(usage.get("prompt_tokens") or self.most_in(message))
            # Some count thoughts only in the total.
            rest = int(usage.get("total_tokens") or 0) - tokens_in
            tokens_out = max(int(usage.get("completion_tokens") or 0), rest) if usage else most_out
        except (ValueError, LookupError, TypeError, AttributeError, OverflowError):
            told = f"What {self._setup.endpoint} sent is no chat completion."
            trouble = Note(f"{told} Check the address, which often ends in /v1.")
            return Outcome(None, trouble, self.most_in(message), most_out)
        self.has_answered, self._answered_at = True, time.monotonic()
        has_thought = 2 * len(visible_words(choice)) <= tokens_out
        if reply.failure == Failure.CUT_OFF and has_thought and self._makes_room(most_out):
            return Outcome(None, None, tokens_in, tokens_out)
        reply = reply._replace(
            said=self._clean(reply.said), tokens_in=tokens_in, tokens_out=tokens_out
        )
        return Outcome(reply, None, tokens_in, tokens_out)

    def _makes_room(self, most_out: int) -> bool:
        """For a model that reasons before it answers, unless it had that room already."""
        self.most_out = max(self.most_out, _THINKING_TOKENS)
        return most_out < _THINKING_TOKENS

    def _refusal(self, error: openai.APIStatusError, most_out: int) -> Outcome:
        status, said, address = error.status_code, error.response.text, self._setup.endpoint
        body = error.body if isinstance(error.body, dict) else {"message": error.body}
        words = body.get("message") or body.get("detail")
        is_json = "json" in error.response.headers.get("content-type", "")
        quoted = f" It said: {self._clean(str(words)).rstrip('.')}." if words and is_json else ""
        if status < 400:
            raise SetupError(
                f"{address} redirects, and the key is not sent on. Give its final address."
            ) from None
        if status == 402 or _NO_CREDIT.search(said):
            raise SetupError(
                f"The account at {address} has no credit left. Add some there."
            ) from None
        if status in _ABOUT_THE_REQUEST:
            if status == 413 or _TOO_LONG.search(said):
                return Outcome(Reply((), Failure.TOO_LONG))
            if _FILTERED.search(said):
                return Outcome(Reply((), Failure.REFUSED))
            if "output limit was reached" in said and self._makes_room(most_out):
                return Outcome(tokens_out=most_out)
        is_first = status in (400, 403, 422) and not self.has_answered
        if status == 404 or (is_first and _NO_MODEL.search(said)):
            raise self._no_model(
                f"The address may also be wrong: it often ends in /v1.{quoted}"
            ) from None
        # Its words are left out, since they tend to repeat part of the key.
        if status == 401 or (is_first and (status == 403 or re.search("api.key", said, re.I))):
            fault = "did not accept the key in" if self._key else "wants a key. Set it in"
            raise SetupError(f"{address} {fault} ACAL_LLM_API_KEY.") from None
        return Outcome(trouble=Note(f"{address} answered with error {status}.{quoted}"))

    def _throttled(self, response: httpx.Response, since: float) -> Outcome | None:
        """None for as long as it is worth waiting."""
        wait = min(_retry_after(response.headers), _DAY_SECONDS)
        if wait > _LONGEST_WAIT_SECONDS:
            told = f"limits the rate, and takes no more for {wait / 60:,.0f} minutes."
        elif time.monotonic() - max(since, self._answered_at) > _LONGEST_WAIT_SECONDS:
            told, wait = "goes on refusing requests as too many.", _LONGEST_WAIT_SECONDS
        else:
            return None
        return Outcome(trouble=Note(f"{self._setup.endpoint} {told}"), pause=wait)

    def _no_model(self, more: str) -> SetupError:
        told = f"{self._setup.endpoint} has no model {self._setup.llm!r}. {more}"
        return SetupError(told, Use("Name one that it has", llm=...))

    def _clean(self, words: str) -> str:
        """The server's own words, without any that hold the key or an end of it."""
        ends = filter(None, (self._key[:8], self._key[-8:]))
        if pattern := "|".join(map(re.escape, ends)):
            words = " ".join("[key]" if re.search(pattern, w) else w for w in words.split())
        return shortened(words)

    def _sign(self, request: httpx.Request) -> None:
        """The client never has the key, and what it reads from OPENAI_ variables is not sent."""
        for name in ("authorization", "openai-organization", "openai-project"):
            request.headers.pop(name, None)
        if self._key:
            request.headers["authorization"] = f"Bearer {self._key}"

    def _wait_for_turn(self, _: httpx.Request) -> None:
        """When one request is throttled, all wait."""
        while not self.halted.wait(max(self._not_before - time.monotonic(), 0)):
            if time.monotonic() >= self._not_before:
                return
        raise _Halted

    def _note_throttling(self, response: httpx.Response) -> None:
        """The client would wait for a minute at most, and only with this one request."""
        if response.status_code not in (429, 503):
            return
        response.read()
        wait = _retry_after(response.headers)
        if wait > _LONGEST_WAIT_SECONDS or _NO_CREDIT.search(response.text):
            response.headers["x-should-retry"] = "false"
            return
        self._not_before = max(self._not_before, time.monotonic() + wait)
        for name in ("retry-after", "retry-after-ms"):
            response.headers.pop(name, None)


def _retry_after(headers: httpx.Headers) -> float:
    with suppress(KeyError, ValueError):
        return float(headers["retry-after-ms"]) / 1000
    with suppress(KeyError, ValueError):
        return float(headers["retry-after"])
    date = parsedate_tz(headers.get("retry-after"))
    return mktime_tz(date) - time.time() if date else 0


def _without_refused(options: dict[str, Any], said: str) -> dict[str, Any] | None:
    """The options without the one that an error names; None if it names none."""
    said = said.casefold()
    if "logprobs" in said and options.get("top_logprobs", 0) > 5:
        return options | {"top_logprobs": 5}
    for named, dropped in (
        ("logprobs", {"logprobs", "top_logprobs"}),
        ("temperature", {"temperature"}),
        ("response.format|schema|grammar|structured output", {"response_format"}),
    ):
        if re.search(named, said) and dropped <= options.keys():
            return {name: value for name, value in options.items() if name not in dropped}
    if "max_completion_tokens" in said and options["limit"] == "max_tokens":
        return options | {"limit": "max_completion_tokens"}
    if re.search("system|developer instruction|roles must", said) and options["role"] == "system":
        return options | {"role": "user"}
    return None
