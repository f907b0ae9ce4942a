"""Describe once, for every operation, how the API refuses a request."""

from typing import Any

PROBLEM = {
    "description": "`detail` says what is wrong and what to do. An invalid parameter's messages stand under its name.",
    "type": "object",
    "properties": {"detail": {"type": "string"}},
    "additionalProperties": True,
}
REFUSALS = {
    "4XX": "Bad input (400), no valid token (401), not allowed (403), unknown or private (404), or too often (429).",
    "503": "A worker that the request needs is not running.",
}


def describe_refusals(result: dict[str, Any], **context: Any) -> dict[str, Any]:
    """A postprocessing hook of drf-spectacular."""
    result["components"].setdefault("schemas", {})["Problem"] = PROBLEM
    for operations in result["paths"].values():
        for operation in operations.values():
            for status, description in REFUSALS.items():
                content = {"application/json": {"schema": {"$ref": "#/components/schemas/Problem"}}}
                operation["responses"].setdefault(status, {"description": description, "content": content})
    return result
