"""A suite's text: the drafts as given, with the expectations that bless has already frozen."""

import json
from collections.abc import Sequence
from pathlib import Path

from pytest_wickra.store.document import Document
from pytest_wickra.suite.load import load_suite
from pytest_wickra.suite.suite_text import with_expectations
from scripts.corpus.draft import Draft


def suite_text(path: Path, name: str, drafts: Sequence[Draft]) -> bytes:
    """A case keeps its expectation even if its draft has changed: it is red until blessed."""
    cases = ",\n".join(map(_case_text, drafts))
    text = f'{{\n  "name": {json.dumps(name)},\n  "cases": [\n{cases}\n  ]\n}}\n'
    stored = load_suite(path).inline if path.exists() else {}
    frozen = {case_id: each for case_id, each in stored.items() if not each.is_draft}
    return with_expectations(Document(path, text.encode()), frozen)


def _case_text(draft: Draft) -> str:
    """A line for each key of the case, and for each part of its strategy."""
    parts = {key: json.dumps(part) for key, part in draft.strategy.items()}
    members = {
        "id": json.dumps(draft.id),
        "description": json.dumps(draft.description),
        "strategy": _object_text(parts, indent=6),
        "dataset_ref": json.dumps(draft.dataset_ref),
    } | {key: json.dumps(value) for key, value in draft.options.items()}
    return "    " + _object_text(members, indent=4)


def _object_text(members: dict[str, str], indent: int) -> str:
    margin = " " * indent
    lines = ",\n".join(f'{margin}  "{key}": {text}' for key, text in members.items())
    return f"{{\n{lines}\n{margin}}}"
