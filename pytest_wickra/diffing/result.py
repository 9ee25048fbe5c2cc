"""What `diff` gives, and that as text, Markdown, JSON and HTML."""

from typing import Any

import msgspec

from pytest_wickra.diffing.findings import Findings, headline, paths, sections
from pytest_wickra.explain import words
from pytest_wickra.explain.page import render_template
from pytest_wickra.fills.gap import FillDiff

FORMAT_VERSION = 1
_ROWS_IN_TEXT, _ROWS_IN_PAGE = 8, 40
_OF_REPORTS = "kind", "divergence", "trades", "moves", "fields", "frames"


class DiffResult:
    """How B differs from A. It prints as text, and shows as a page in a notebook."""

    def __init__(self, found: Findings) -> None:
        self._found = found

    @property
    def same(self) -> bool:
        return self._found.same

    def __bool__(self) -> bool:
        raise TypeError("`assert diff(a, b)` could mean either; ask for `diff(a, b).same`")

    def to_dict(self) -> dict[str, Any]:
        found = self._found
        members = {"version": FORMAT_VERSION, "same": found.same, "notes": found.notes}
        members |= {key: getattr(found.moved, key) for key in _OF_REPORTS}
        of_fills = (key for key in FillDiff.__struct_fields__ if key != "same")
        members |= {key: getattr(found.fills, key, None) for key in of_fills}
        return dict(msgspec.json.decode(msgspec.json.encode(members)))

    def __repr__(self) -> str:
        lines = [headline(self._found), *paths(self._found)]
        for section in sections(self._found, _ROWS_IN_TEXT):
            rows = [list(map(words.printable, row)) for row in section.rows]
            lines += [section.title, *(f"  {line}" for line in words.aligned(rows))]
        return "\n".join(map(words.printable, lines))

    def to_markdown(self) -> str:
        def text(line: str) -> str:
            return words.as_markdown(words.printable(line))

        blocks = [f"### {text(headline(self._found))}", *map(text, paths(self._found))]
        for section in sections(self._found, _ROWS_IN_TEXT):
            blocks.append(text(section.title))
            if rows := [[text(cell).replace("|", r"\|") for cell in row] for row in section.rows]:
                header = rows.pop(0) if section.has_header else [""] * len(rows[0])
                table = header, ["---"] * len(header), *rows
                blocks.append("\n".join(f"| {' | '.join(row)} |" for row in table))
        return "\n\n".join(blocks)

    def to_html(self) -> str:
        """A page with no script and nothing to fetch."""
        return self._html(is_page=True)

    def _repr_html_(self) -> str:
        return self._html(is_page=False)

    def _html(self, is_page: bool) -> str:
        return render_template(
            "diffing/diff.html",
            found=self._found,
            title=headline(self._found),
            paths=paths(self._found),
            sections=sections(self._found, _ROWS_IN_PAGE),
            is_page=is_page,
        )
