"""`http:` and `https:` checks, in the format of oslo.policy.

A check may be met inside a transaction, which must not wait for another server. So it raises
`Unanswered`, the transaction is undone, the server is asked, and the request is run again.
"""

import asyncio
import json
import logging
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar
from urllib.parse import quote

from deuteron.core.config.policy_files import RemoteChecks
from deuteron.core.errors import ApiError, Forbidden

if TYPE_CHECKING:
    import aiohttp

log = logging.getLogger(__name__)

T = TypeVar("T")

# A resource that keeps changing brings a new question each time.
_MOST_ROUNDS = 20
_MOST_AT_ONCE = 8
_LONGEST_ANSWER = 64


class Question(NamedTuple):
    url: str
    # Each as JSON.
    rule: str
    target: str
    credentials: str


class Unanswered(Exception):
    def __init__(self, questions: Iterable[Question]) -> None:
        self.questions = {*questions}


def question(
    url: str, rule: str, target: Mapping[str, Any], credentials: Mapping[str, Any]
) -> Question:
    # A user's text stays one step of the path, even if it is `..`.
    steps = {name: quote(str(value), safe="").replace(".", "%2E") for name, value in target.items()}
    texts = (json.dumps(each, default=str, sort_keys=True) for each in (rule, target, credentials))
    return Question(url % defaultdict(str, steps), *texts)


def ask_together(checks: Iterable[Callable[[], object]]) -> None:
    """Raises all their questions at once, so that many items take one round and not one each."""
    questions: set[Question] = set()
    for check in checks:
        try:
            check()
        except Unanswered as unanswered:
            questions |= unanswered.questions
        except ApiError:
            break
    if questions:
        raise Unanswered(questions)


class PolicyServers:
    def __init__(self, settings: RemoteChecks) -> None:
        self._settings = settings

    async def ask(self, question: Question) -> bool:
        """Without an answer the request is refused, whatever a `not` before the check says."""
        import aiohttp
        from yarl import URL

        url, fields = URL(question.url, encoded=True), question._asdict()
        del fields["url"]
        body: dict[str, Any] = {"data": fields}
        if self._settings.remote_content_type == "application/json":
            body = {"json": {name: json.loads(text) for name, text in fields.items()}}
        try:
            async with (
                asyncio.timeout(self._settings.remote_timeout),
                self._session.post(url, allow_redirects=False, **body) as reply,
            ):
                text = b""
                while len(text) < _LONGEST_ANSWER and (more := await reply.content.readany()):
                    text += more
                # A policy server may say no with a 403.
                if reply.status < 500:
                    return reply.status < 300 and text.strip(b'"') == b"True"
                cause = f"it answers {reply.status}"
        except TimeoutError:
            cause = f"it has not answered in {self._settings.remote_timeout:g} s"
        except (aiohttp.ClientError, OSError) as error:
            cause = str(error)
        log.warning("Refusing a request: the policy check at %s failed: %s", url.origin(), cause)
        raise _refusal("A remote policy check failed")

    @cached_property
    def _session(self) -> "aiohttp.ClientSession":
        import aiohttp

        return aiohttp.ClientSession(
            # A common limit would let one project's slow checks hold up the others.
            connector=aiohttp.TCPConnector(ssl=self._settings.tls(), limit=0, force_close=True),
            cookie_jar=aiohttp.DummyCookieJar(),
            timeout=aiohttp.ClientTimeout(),
        )


class Answers:
    """What policy servers have said about one request."""

    def __init__(self, servers: PolicyServers) -> None:
        self._servers = servers
        self._given: dict[Question, bool] = {}

    def to(self, question: Question) -> bool:
        if question not in self._given:
            raise Unanswered([question])
        return self._given[question]

    async def run(self, attempt: Callable[[], Awaitable[T]]) -> T:
        """Repeats it until it has all the answers that it needs."""
        for _ in range(_MOST_ROUNDS):
            try:
                return await attempt()
            except Unanswered as unanswered:
                waiting = [*unanswered.questions]
            while batch := waiting[:_MOST_AT_ONCE]:
                del waiting[:_MOST_AT_ONCE]
                said = await asyncio.gather(*map(self._servers.ask, batch))
                self._given.update(zip(batch, said, strict=True))
        raise _refusal("The resource kept changing during a remote policy check")


def _refusal(cause: str) -> Forbidden:
    return Forbidden("PolicyNotAuthorized", f"{cause}, so the request is disallowed by policy")
