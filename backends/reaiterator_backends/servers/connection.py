"""HTTP to the one URL that the user gave: no redirects, no proxies, bounded retries."""

import asyncio
import json
import os
import re
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx2

from reaiterator.plugin import (
    EngineError,
    Error,
    Host,
    InputError,
    Notice,
    OverBudgetError,
    Settings,
)

RETRY_WAITS = (0.5, 1.0, 2.0)
_TOO_LONG = (
    "context size",
    "context_size",
    "context length",
    "context_length",
    "context window",
    "prompt is too long",
)


class RefusedError(InputError):
    """The server answered with a 4xx status."""

    status = 400


class Connection:
    def __init__(self, settings: Settings, host: Host, example: str, *endings: str) -> None:
        """`endings` are paths that the user may have copied along with the server's root."""
        if not settings.url:
            raise InputError(f"This backend needs the server's address, such as --url {example}")
        if _may_hold_a_secret(settings.url):
            raise InputError(f"Leave keys out of the URL. Put yours in ${settings.api_key_env}.")
        self.url = settings.url.rstrip("/")
        for ending in endings:
            self.url = self.url.removesuffix(ending)
        self.base = "/v1"
        """Where OpenAI's paths start, below `url`."""
        self._host, self._longest_wait = host, settings.timeout
        self._key_name = settings.api_key_env
        self._key = os.environ.get(settings.api_key_env, "").strip()
        if not (self._key.isascii() and self._key.isprintable()):
            raise InputError(f"${self._key_name} holds characters that a key cannot have.")
        self._trusted = _load_certificates(self.url)
        self._timeout = httpx2.Timeout(settings.timeout, connect=min(10, settings.timeout))

    def ask(self, path: str, body: object = None) -> Any:
        """The JSON answer to a GET, or with a body to a POST."""

        async def exchange() -> Any:
            async with self.open(path, body) as response:
                return json.loads(await response.aread())

        try:
            return asyncio.run(exchange())
        except ValueError as error:
            raise RefusedError(f"{self.url}{path} did not answer with JSON.") from error

    def ask_if_known(self, path: str) -> dict[str, Any]:
        """Nothing, from a server or a version that has no such path."""
        try:
            answer = self.ask(path)
        except RefusedError:
            return {}
        return answer if isinstance(answer, dict) else {}

    def try_out(self, path: str, body: object) -> Error | None:
        """How the server fails a request that is made only to see that. It is not tried again."""

        async def exchange() -> Error | None:
            async with self.open(path, body, probing=True) as response:
                text = (await response.aread()).decode(errors="replace")
                return None if response.is_success else self._failure_of(response, text)

        return asyncio.run(exchange())

    @asynccontextmanager
    async def open(
        self, path: str, body: object, *, probing: bool = False
    ) -> AsyncIterator[httpx2.Response]:
        """Retries only until an answer starts: after that, text may already have been shown."""
        headers = {"Authorization": f"Bearer {self._key}"} if self._key else {}
        async with httpx2.AsyncClient(
            headers=headers, timeout=self._timeout, trust_env=False, verify=self._trusted
        ) as client:
            method = "GET" if body is None else "POST"
            try:
                request = client.build_request(method, self.url + path, json=body)
                sending = (
                    client.send(request, stream=True) if probing else self._send(client, request)
                )
                response = await sending
                try:
                    yield response
                finally:
                    await response.aclose()
            except httpx2.TimeoutException:
                raise EngineError(f"{self.url} timed out. --timeout allows it longer.") from None
            except (httpx2.HTTPError, httpx2.InvalidURL) as error:
                reason = self._redacted(str(error)) or type(error).__name__
                raise EngineError(f"The connection to {self.url} failed: {reason}") from None

    def failure(self, answer: Any, status: int | None = None) -> Error:
        """The error for something that the server said went wrong."""
        answer = answer[0] if isinstance(answer, list) and answer else answer  # Gemini's way.
        while isinstance(answer, dict) and answer.keys() & {"error", "message", "detail"}:
            answer = answer.get("error") or answer.get("message") or answer.get("detail")
        said = " ".join(self._redacted(str(answer)).split())[:300]
        message = f"{self.url} answered{f' {status}' if status else ''}: {said}"
        if status is None or status == 429 or (status >= 500 and status != 501):
            return EngineError(message)
        if any(words in said.lower() for words in _TOO_LONG):
            return OverBudgetError(message)
        if status in (401, 403):
            message += f" The key is read from ${self._key_name}."
        refused = RefusedError(message + (" Redirects are not followed." if status < 400 else ""))
        refused.status = status
        return refused

    async def _send(self, client: httpx2.AsyncClient, request: httpx2.Request) -> httpx2.Response:
        waits = list(RETRY_WAITS)
        while True:
            try:
                response = await client.send(request, stream=True)
            except (httpx2.ConnectTimeout, httpx2.RemoteProtocolError, httpx2.ReadError):
                if not waits:
                    raise
                await asyncio.sleep(waits.pop(0))
                continue
            if response.is_success:
                return response
            text = (await response.aread()).decode(errors="replace")
            if not waits or (response.status_code != 429 and response.status_code < 500):
                raise self._failure_of(response, text)
            asked = _read_retry_after(response.headers.get("Retry-After", ""))
            if asked > self._longest_wait:
                raise EngineError(
                    f"{self._failure_of(response, text)} It asks for a wait of {asked:,.0f} s, "
                    "which is longer than --timeout allows."
                )
            if asked:
                self._host.tell(Notice(f"The server is busy, and asks us to wait {asked:.3g} s."))
            await asyncio.sleep(max(waits.pop(0), asked))

    def _failure_of(self, response: httpx2.Response, text: str) -> Error:
        return self.failure(_json_or_text(text) or response.reason_phrase, response.status_code)

    def _redacted(self, text: str) -> str:
        return text.replace(self._key, "[key]") if self._key else text


def _load_certificates(url: str) -> ssl.SSLContext:
    """The environment's proxies are not trusted, but its SSL_CERT_FILE and SSL_CERT_DIR are."""
    if not url.lower().startswith("https"):
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        return httpx2.create_ssl_context()
    except OSError as error:
        raise InputError(f"Cannot use $SSL_CERT_FILE: {error.strerror}.") from error


def _may_hold_a_secret(url: str) -> bool:
    """Messages name the URL. An @ can only start a part of its path, as in /@team/model."""
    return bool(re.search(r"[?#]|[^/]@|//@", url))


def _read_retry_after(header: str) -> float:
    """In seconds, whether it gives those or a date."""
    if re.fullmatch(r"[0-9]{1,12}(\.[0-9]*)?", header.strip()):
        return float(header)
    with suppress(ValueError, OverflowError):
        return max(0.0, parsedate_to_datetime(header).timestamp() - time.time())
    return 0.0


def _json_or_text(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text
