"""What `--wickra-why` has proved, or why it could not, in words."""

from collections.abc import Iterator

from pytest_wickra.explain import words
from pytest_wickra.explain.overview import main_move
from pytest_wickra.outcome import Cause, Why

_LINES_OF_HUNKS, _NAMES, _WIDEST_LINE = 6, 3, 200


def why_lines(why: Why, shows_all: bool) -> Iterator[str]:
    reruns = words.count(why.reruns, "rerun")
    if not why.proved:
        first, *others = why.reasons
        yield f"Cause not proved{f', in {reruns}' if why.reruns else ''}: {first}"
        yield from (f"  {reason}" for reason in others)
    elif len(why.causes) == 1:
        yield f"Cause, proved in {reruns}: {_located(why.causes[0])}"
        yield from _hunk(why.causes[0], None if shows_all else _LINES_OF_HUNKS)
    else:
        yield f"{len(why.causes)} causes, proved in {reruns}"
        most = None if shows_all else _LINES_OF_HUNKS // 2 + 1
        for cause in why.causes:
            yield f"  {_located(cause)}: {_effect(cause)}"
            yield from (f"  {line}" for line in _hunk(cause, most))
    if first_difference := why.first_difference:
        place = f"{first_difference.file}:{first_difference.line}"
        yield f"  first other value: {first_difference.value} ({place})"
    if why.harmless:
        yield f"{'Harmless' if why.proved else 'Ruled out'}: {_harmless(why.harmless, shows_all)}"


def why_phrase(why: Why) -> str:
    """For the summary and for a bless."""
    return f"caused by {words.listed([*map(_named, why.causes)], _NAMES)}"


def _named(cause: Cause) -> str:
    return f"{cause.name} {' → '.join(cause.versions)}" if cause.versions else cause.name


def _located(cause: Cause) -> str:
    if cause.file is None:
        return f"the strategy, at {cause.name}" if cause.kind == "params" else _named(cause)
    commit = f"commit {cause.commit}" if cause.commit else "not committed"
    if cause.file == cause.name:
        return f"{cause.name} ({commit})"
    place = f"{cause.file}:{cause.line}" if cause.line else cause.file
    return f"{cause.name} ({place}, {commit})"


def _effect(cause: Cause) -> str:
    if not cause.acts_alone:
        return "only together with the others"
    main = main_move(cause.moves)
    return (
        f"alone, it moves {words.change_phrase(main)}" if main else "alone, it changes the report"
    )


def _hunk(cause: Cause, most: int | None) -> Iterator[str]:
    """A long one keeps some of what was removed and some of what was added."""
    shown = cause.hunk
    if most and len(shown) > most:
        shown = [line for sign in "-+" for line in [e for e in shown if e[0] == sign][: most // 2]]
    yield from (f"  {words.clip(line.expandtabs(), _WIDEST_LINE)}" for line in shown)
    if len(shown) < len(cause.hunk):
        yield "  ... (-v shows more)"


def _harmless(names: list[str], shows_all: bool) -> str:
    if shows_all:
        return ", ".join(names)
    packages = [name for name in names if " → " in name][:_NAMES]
    if others := len(names) - len(packages):
        return ", ".join([words.count(others, "other change"), *packages])
    return ", ".join(packages)
