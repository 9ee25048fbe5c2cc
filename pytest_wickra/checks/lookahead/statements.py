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
        return {ast.unparse(each) for each in names if isinstance(each.ctx, ast.Load)}

    def behind(line: int) -> Iterator[str]:
        for node in nodes:
            if isinstance(node, _SIMPLE_STATEMENT) and line in lines_of(node):
                yield from read_in(node)
            elif isinstance(node, ast.If | ast.While) and line in lines_of(node):
                yield from read_in(node.test)
                # No variable keeps what a call in a condition gives, so its own result counts.
                calls = (each.func for each in ast.walk(node.test) if isinstance(each, ast.Call))
                yield from (ast.unparse(each).rpartition(".")[2] + "()" for each in calls)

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
