import base64
import io
import logging
import threading
import traceback

import pytest
from PIL import Image

from tests.chat_endpoint import ChatEndpoint
from training.backbones.endpoint_vlm import EndpointVLM
from training.backbones.vlm import Prompt, VLMError

KEY = "sk-secret"


def client(endpoint, **options):
    return EndpointVLM(endpoint.url, "big-model", KEY, first_wait=0, **options)


def test_sends_the_model_key_and_a_small_copy_without_exif():
    photo = Image.new("RGB", (2048, 1024), "red")
    exif = Image.Exif()
    exif[0x010F] = "A camera maker"
    photo.info["exif"] = exif.tobytes()
    with ChatEndpoint(lambda text: " Red. ") as endpoint:
        assert client(endpoint).generate([Prompt("Colour?", (photo,))], max_tokens=7) == ["Red."]
    (request,) = endpoint.requests
    assert (request["path"], request["headers"]["Authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")
    assert (request["body"]["model"], request["body"]["max_tokens"]) == ("big-model", 7)
    encoded = request["body"]["messages"][0]["content"][0]["image_url"]["url"].removeprefix("data:image/jpeg;base64,")
    sent = Image.open(io.BytesIO(base64.b64decode(encoded)))
    assert sent.size == (1024, 512)
    assert not sent.getexif()
    assert photo.size == (2048, 1024)


def test_calls_run_at_once_and_answers_keep_their_order():
    together = threading.Barrier(3, timeout=30)

    def answer(text):
        together.wait()
        return text.upper()

    with ChatEndpoint(answer) as endpoint:
        assert client(endpoint, concurrency=3).generate([Prompt(c) for c in "abcdef"], max_tokens=1) == list("ABCDEF")


def test_retries_when_busy_or_failing():
    replies = iter([(429, "", {"Retry-After": "0"}), (503, "", {}), "At last."])
    with ChatEndpoint(lambda text: next(replies)) as endpoint:
        assert client(endpoint).generate([Prompt("a")], max_tokens=1) == ["At last."]


@pytest.mark.parametrize(
    ("reply", "calls", "message"),
    [
        ((401, f"{KEY} is wrong", {}), 1, "Check the API key"),
        ((500, "", {}), 3, "HTTP 500"),
        ((200, "<html>", {}), 1, "not an OpenAI chat completion"),
        ((200, '{"choices": []}', {}), 1, "not an OpenAI chat completion"),
    ],
)
def test_failures_name_the_cause_but_never_the_address_or_key(reply, calls, message, caplog):
    caplog.set_level(logging.DEBUG)
    with ChatEndpoint(lambda text: reply) as endpoint, pytest.raises(VLMError, match=message) as failure:
        client(endpoint, attempts=3).generate([Prompt("a")], max_tokens=1)
    assert len(endpoint.requests) == calls
    told = "".join(traceback.format_exception(failure.value)) + caplog.text
    assert KEY not in told
    assert "127.0.0.1" not in told


@pytest.mark.parametrize("key", [f"{KEY}\n", f" {KEY} "])
def test_a_key_read_from_a_file_may_end_in_white_space(key):
    with ChatEndpoint(lambda text: "Yes.") as endpoint:
        EndpointVLM(endpoint.url, "model", key).generate([Prompt("a")], max_tokens=1)
    assert endpoint.requests[0]["headers"]["Authorization"] == f"Bearer {KEY}"


def test_a_declined_image_is_an_empty_answer():
    with ChatEndpoint(lambda text: (400, '{"error": {"code": "content_filter"}}', {})) as endpoint:
        assert client(endpoint).generate([Prompt("a")], max_tokens=1) == [""]


def test_a_failure_hands_over_the_answers_that_arrived():
    replies = {"a": "Paid.", "b": (401, "", {})}
    with ChatEndpoint(replies.get) as endpoint, pytest.raises(VLMError) as failure:
        client(endpoint, concurrency=1).generate([Prompt("a"), Prompt("b")], max_tokens=1)
    assert failure.value.answers == ["Paid.", None]
