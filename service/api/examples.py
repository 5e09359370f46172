"""Example requests and a response for the OpenAPI document. The errors match starter cases."""

from typing import Any

LOG = (
    "2026-03-01 10:02:11 INFO Loading the model on inf2.xlarge\n"
    "2026-03-01 10:02:14 ERROR NEFF version: 2.0, features: 0x100 are not supported.\n"
    "2026-03-01 10:02:14 INFO Shutting down\n"
)
ERROR = "bash: neuron-ls: command not found"
QUESTIONS = {
    "log": {"summary": "A log", "value": {"text": LOG}},
    "filtered": {
        "summary": "One error, among confirmed cases only",
        "value": {"text": ERROR, "limit": 3, "filters": {"kinds": ["case"], "statuses": ["confirmed"]}},
    },
    "follow-up": {
        "summary": "A follow-up: put in the `conversation` of an earlier answer",
        "value": {"text": "That didn't work.", "conversation": "6b0d5c1e9a7f4238b1c4e07d92a35f68"},
    },
}
BATCH: dict[str, Any] = {"questions": [{"text": LOG}, {"text": ERROR, "limit": 1}]}

_URL = "https://github.com/aws-neuron/aws-neuron-sdk/issues/447"
_CITATION = {"url": _URL, "date": "2022-07-15"}
ANSWER = {
    "id": "9f2c41d07be34a5586c1e0aa5d7c3b12",
    "conversation": "6b0d5c1e9a7f4238b1c4e07d92a35f68",
    "verdict": "known",
    "confidence": 0.97,
    "error": {"lines": [{"number": 1, "text": ERROR}], "environment": {}},
    "matches": [
        {
            "id": "5d1e7a90c3b2f648",
            "kind": "case",
            "source": "neuron",
            "title": "Neuron tools are installed but not on PATH",
            "url": _URL,
            "confidence": 0.97,
            "why": [{"yours": ERROR, "theirs": "neuron-ls: command not found"}],
            "cause": {"text": "The folder that holds the tools was not on `PATH`.", "citation": _CITATION},
            "resolution": {
                "status": "confirmed",
                "steps": [{"text": "Run `export PATH=/opt/aws/neuron/bin:$PATH`.", "citation": _CITATION}],
                "alternatives": [],
                "did_not_work": [{"text": "Reinstalling `aws-neuron-tools`.", "citation": _CITATION}],
            },
            "notes": [],
            "duplicates": [],
        }
    ],
    "other_failures": [],
}
