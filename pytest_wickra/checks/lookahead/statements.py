"""What the statement behind a traced value reads, and how a message quotes it."""

import ast
import linecache
import re
from collections.abc import Iterator
from contextlib import suppress

from pytest_wickra.checks.lookahead.traces import Changed
from pytest_wickra.checks.subject import Subject
from pytest_wickra.code.source import lines_of
from pytest_wickra.explain.words import clip
from pytest_wickra.support.secrets import without_secrets

_LONGEST_LINE = 160
_TARGET = re.compile(r"""[\w.]+(\[["']\w+["']\])? = (?!\w*["'])""")
_SIMPLE_STATEMENT = ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Return | ast.Expr


def names_behind(subject: Subject, file: str, line: int) -> set[str]:
    """What a statement reads, with the conditions that it runs under and the lists that it uses."""

    def read_in(node: ast.AST) -> set[str]:
        names = (each for each in ast.walk(node) if isinstance(each, ast.Name | ast.Attribute))
        read = {ast.unparse(each) for each in names if isinstance(each.ctx, ast.Load)}
        # What a call gives is traced under the function's name, unless a variable keeps it.
        if isinstance(node, ast.Assign) and isinstance(node.value, ast.Call):
            return read
        calls = (each for each in ast.walk(node) if isinstance(each, ast.Call))
        return read | {ast.unparse(each.func).rpartition(".")[2] + "()" for each in calls}

    def behind(line: int) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, ast.If | ast.While | _SIMPLE_STATEMENT) and line in lines_of(node):
                yield from read_in(getattr(node, "test", node))

    nodes = _nodes(subject, file)
    names = set(behind(line))
    appends = [each for each in nodes if isinstance(each, ast.Attribute) and each.attr == "append"]
    return names.union(*(behind(each.lineno) for each in appends if read_in(each.value) & names))


def quoted(subject: Subject, changed: Changed, finding: str) -> list[str]:
    value = changed.value
    source = _source(subject, value.file, value.line)
    # What is assigned here comes from the data, so it is no secret even under the name `sig`.
    target = found[0] if (found := _TARGET.match(source)) else ""
    source = clip(target + without_secrets(source.removeprefix(target)), _LONGEST_LINE)
    return [f"{value.file}:{value.line}: {value.name}{changed.path} {finding}", f"    {source}"]


def _source(subject: Subject, file: str, line: int) -> str:
    """The statement that starts there, as one line."""
    for node in _nodes(subject, file):
        if isinstance(node, _SIMPLE_STATEMENT) and node.lineno == line != node.end_lineno:
            return ast.unparse(node)
    return linecache.getline(str(subject.project / file), line).strip()


def _nodes(subject: Subject, file: str) -> list[ast.AST]:
    linecache.checkcache(path := str(subject.project / file))
    with suppress(SyntaxError):
        return list(ast.walk(ast.parse("".join(linecache.getlines(path)))))
    return []
