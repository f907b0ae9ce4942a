"""A vision-language model behind an OpenAI-compatible chat endpoint."""

import base64
import io
import logging
from collections.abc import Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait

import httpx
from PIL import Image
from tenacity import RetryCallState, Retrying, retry_if_exception, stop_after_attempt, wait_random_exponential

from training.backbones.vlm import Prompt, VLMError

# These log the address of every request at lower levels.
for name in ("httpx", "httpcore"):
    logging.getLogger(name).setLevel(logging.WARNING)

LONGEST_SIDE = 1024
LONGEST_WAIT = 60.0
# A provider that declines one image must not stop the work on all the others.
REFUSALS = ("content_filter", "content_policy_violation")
ADVICE = {
    400: "Check that the model takes images.",
    401: "Check the API key.",
    403: "Check the API key.",
    404: "Check the model's name, and that the address ends in /v1.",
    429: "Lower the concurrency, or check the account's quota.",
}


class EndpointVLM:
    def __init__(
        self,
        url: str,
        model: str,
        api_key: str = "",
        *,
        concurrency: int = 8,
        attempts: int = 5,
        first_wait: float = 1.0,
        timeout: float = 180.0,
        is_compact: bool = False,
    ) -> None:
        """``url`` is the API's root, such as ``http://localhost:8000/v1``."""
        self.identity = f"endpoint:{model}"
        self.is_compact = is_compact
        self.batch_size = concurrency
        self._model = model
        self._attempts = attempts
        self._backoff = wait_random_exponential(2 * first_wait, LONGEST_WAIT, min=first_wait)
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key.strip() else {}
        self._client = httpx.Client(base_url=url, headers=headers, timeout=timeout)

    def generate(self, prompts: Sequence[Prompt], *, max_tokens: int, temperature: float = 0.0) -> list[str]:
        with ThreadPoolExecutor(self.batch_size) as pool:
            calls = [pool.submit(self._ask, prompt, max_tokens, temperature) for prompt in prompts]
            try:
                wait(calls, return_when=FIRST_EXCEPTION)
            finally:
                pool.shutdown(cancel_futures=True)
        try:
            return [call.result() for call in calls]
        except VLMError as error:
            error.answers = [None if call.cancelled() or call.exception() else call.result() for call in calls]
            raise

    def _ask(self, prompt: Prompt, max_tokens: int, temperature: float) -> str:
        images = [{"type": "image_url", "image_url": {"url": _data_url(image)}} for image in prompt.images]
        body = {
            "model": self._model,
            "messages": [{"role": "user", "content": [*images, {"type": "text", "text": prompt.text}]}],
            "max_tokens": max_tokens,
            "temperature": temperature,
        }
        retrying = Retrying(
            retry=retry_if_exception(_may_pass), stop=stop_after_attempt(self._attempts), wait=self._wait, reraise=True
        )
        # "from None": httpx's messages quote the address, and a server's reply may quote the key.
        try:
            reply = retrying(lambda: self._client.post("chat/completions", json=body).raise_for_status())
            return (reply.json()["choices"][0]["message"]["content"] or "").strip()
        except httpx.HTTPStatusError as error:
            status = error.response.status_code
            if status == 400 and any(code in error.response.text for code in REFUSALS):
                return ""
            raise VLMError(f"The VLM endpoint answered with HTTP {status}. {ADVICE.get(status, '')}".strip()) from None
        except httpx.HTTPError as error:
            raise VLMError(f"The VLM endpoint could not be reached ({type(error).__name__}).") from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise VLMError("The VLM endpoint's answer is not an OpenAI chat completion.") from None

    def _wait(self, state: RetryCallState) -> float:
        error = state.outcome.exception() if state.outcome else None
        asked = error.response.headers.get("Retry-After", "") if isinstance(error, httpx.HTTPStatusError) else ""
        return min(float(asked), LONGEST_WAIT) if asked.isdecimal() else self._backoff(state)


def _may_pass(error: BaseException) -> bool:
    if isinstance(error, httpx.HTTPStatusError):
        return error.response.status_code in (408, 429) or error.response.is_server_error
    return isinstance(error, httpx.TimeoutException | httpx.NetworkError | httpx.RemoteProtocolError)


def _data_url(image: Image.Image) -> str:
    """Pixels only: saving again leaves out the EXIF position."""
    small = image.convert("RGB")
    small.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    buffer = io.BytesIO()
    small.save(buffer, "JPEG", quality=90)
    return "data:image/jpeg;base64," + base64.b64encode(buffer.getvalue()).decode()
