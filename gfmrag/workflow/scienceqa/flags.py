"""The subcommands and flags of run_scienceqa_qwen3vl_eval.py."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from gfmrag.models.chat_model import BACKENDS, ChatModel
from gfmrag.workflow.common.keys import CONFIGS
from gfmrag.workflow.common.model_keys import PAPER_MODEL

Flags = dict[str, dict[str, Any]]


def positive(text: str) -> int:
    if (value := int(text)) < 1:
        raise ValueError(text)
    return value


def _flag(kind: Any, default: Any = None, help_: str | None = None) -> dict[str, Any]:
    return {"type": kind, "default": default, "help": help_}


_REQUIRED = {"type": Path, "required": True}
_SWITCH = {"action": "store_true"}
IGNORED = ("batch-size", "retry-times", "retry-wait-sec", "sleep-sec", "save-every")
_DATA: Flags = {"dataset-root": _flag(Path, "data"), "data-name": _flag(str, "scienceqa")}
_ENGINE: Flags = {
    "model-name-or-path": _flag(str, PAPER_MODEL),
    "base-url": _flag(str, help_="an OpenAI-compatible server; by default vLLM runs in process"),
    "backend": {"choices": BACKENDS},
    "model-options": _flag(str, "{}", "JSON, for vllm.LLM or the transformers processor"),
    "picture-side": _flag(positive, ChatModel.picture_side),
    "timeout": _flag(positive, ChatModel.timeout),
    "concurrency": _flag(positive, ChatModel.concurrency),
    "tensor-parallel-size": _flag(positive),
    "gpu-memory-utilization": _flag(float),
    "max-num-batched-tokens": _flag(positive),
    "max-model-len": _flag(positive),
    "allowed-local-media-path": _flag(Path, help_="where problems.json is sought"),
    "max-tokens": _flag(positive, 256),
}
_MATCH: Flags = {
    "micro-matcher-config": _flag(Path, CONFIGS / "micro_matcher" / "simgrag_matcher.yaml"),
    "llm-config": _flag(str, help_="a YAML file with the keys of stage 3's llm"),
    "llm-model": _flag(str, help_="parses the questions; by default rules do"),
    "graph-topk": _flag(positive, 20),
    "max-match-score": _flag(float, 10.0),
    "node-doc-match-topk": _flag(positive, 30),
    "node-doc-max-distance": _flag(float, 1.0),
    "node-doc-weight": _flag(float, 1.0),
}
_PROBLEMS: Flags = {
    "problems-json": _flag(str, help_="by default, the one in the dataset's folder"),
    "image-root": _flag(Path, help_="holds SPLIT/ID/image.png; by default the rows say where"),
}
_PROMPT: Flags = {"prompt-file": _flag(Path, CONFIGS / "qa_prompt" / "scienceqa.yaml")}
_JUDGE: Flags = {
    "captions-json": _flag(Path),
    **dict.fromkeys(IGNORED, _flag(str, help_="accepted, and has no effect")),
    "max-judged": _flag(int),
    "start-judged": _flag(int, 0),
    "no-resume": _SWITCH,
}
_OWN: dict[str, Flags] = {
    "micro-score": {
        **_MATCH,
        "test-file": _flag(Path),
        "micro-kg": _flag(Path),
        "output-dir": _flag(Path, "."),
        "top-k": _flag(positive, 200),
    },
    "merge": {
        **dict.fromkeys(("macro-jsonl", "micro-jsonl", "output-jsonl"), _REQUIRED),
        "top-k": _flag(positive, 50),
    },
    "answer": {
        **(_ENGINE | _PROBLEMS | _PROMPT),
        **dict.fromkeys(("input-jsonl", "output-jsonl"), _REQUIRED),
        "zeroshot": _SWITCH,
    },
    "judge": {
        **(_ENGINE | _PROBLEMS | _JUDGE),
        **dict.fromkeys(("direct-file", "rag-file"), _REQUIRED),
        **dict.fromkeys(("output-jsonl", "output-summary"), _flag(Path)),
    },
    "check": _ENGINE | _PROBLEMS,
    "evaluate": {
        **(_ENGINE | _MATCH | _PROBLEMS | _PROMPT | _JUDGE),
        "macro-jsonl": _REQUIRED,
        "output-dir": _flag(Path, "outputs/scienceqa_eval"),
        "micro-top-k": _flag(positive, 200),
        "merge-top-k": _flag(positive, 50),
    },
}


def make_parser(description: str | None) -> ArgumentParser:
    parser = ArgumentParser(description=description)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, flags in _OWN.items():
        command = commands.add_parser(name)
        for flag, settings in (_DATA | flags).items():
            command.add_argument(f"--{flag}", **settings)
    return parser
