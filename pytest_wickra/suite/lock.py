"""`suite.lock.json`: what each case was frozen from, so that a failure can say what changed."""

from collections.abc import Container, Mapping

import msgspec

from pytest_wickra.code.record import Modules
from pytest_wickra.data.outline import CandleOutline, TableOutline
from pytest_wickra.data.window import Window
from pytest_wickra.model import (
    DEFAULT_CAPITAL,
    EngineVersion,
    Expectation,
    Fingerprint,
    LockedTable,
)
from pytest_wickra.report import Form
from pytest_wickra.store.document import Document, decode_versioned

LOCK_VERSION = 1


class Entry(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    expected_hash: str
    engine: EngineVersion
    dataset_ref: str = ""
    # A key of the lock's `candles`, which cases on one dataset share.
    candles: str = ""
    capital: float
    strategy: msgspec.Raw
    exact: bool = False
    form: Form = "released"
    tzdata: str | None = None
    # By name: the file, and a key of the lock's `tables`.
    data: dict[str, tuple[str, str]] = {}
    window: Window | None = None
    ignore: tuple[str, ...] = ()
    # Its record is a file, since branches would add theirs at one place in the lock.
    code: str = ""
    test_code: Modules = {}


class Lock(msgspec.Struct, frozen=True):
    cases: dict[str, Entry]
    candles: dict[str, CandleOutline]
    tables: dict[str, TableOutline] = {}

    def fingerprint(self, entry: Entry) -> Fingerprint:
        return Fingerprint(
            engine=entry.engine,
            params_text=entry.strategy,
            capital=entry.capital,
            window=entry.window,
            exact=entry.exact,
            ignore=entry.ignore,
            zone_rules=entry.tzdata,
            code=entry.code,
            test_code=entry.test_code,
            dataset_ref=entry.dataset_ref,
            candles_digest=entry.candles,
            candles=self.candles.get(entry.candles),
            tables={
                name: LockedTable(ref, digest, self.tables[digest])
                for name, (ref, digest) in entry.data.items()
            },
        )

    def updated(self, expectations: Mapping[str, Expectation], dropped: Container[str]) -> "Lock":
        cases = {case_id: entry for case_id, entry in self.cases.items() if case_id not in dropped}
        candles, tables = dict(self.candles), dict(self.tables)
        for case_id, expectation in expectations.items():
            if (source := expectation.fingerprint) and source.engine:
                cases[case_id] = _entry(expectation, source.engine, source)
                candles |= {source.candles_digest: source.candles} if source.candles else {}
                for table in source.tables.values():
                    tables.setdefault(table.digest, table.outline)
        return Lock(cases, candles, tables)


def _entry(expectation: Expectation, engine: EngineVersion, source: Fingerprint) -> Entry:
    return Entry(
        expected_hash=expectation.hash,
        form=expectation.form,
        engine=engine,
        dataset_ref=source.dataset_ref,
        candles=source.candles_digest,
        capital=source.capital or DEFAULT_CAPITAL,
        # A file in `suite.frozen/` may have been reformatted, and an entry takes one line.
        strategy=msgspec.Raw(msgspec.json.format(source.params_text, indent=-1)),
        exact=source.exact,
        tzdata=source.zone_rules,
        data={name: (table.ref, table.digest) for name, table in source.tables.items()},
        window=source.window,
        ignore=source.ignore,
        code=source.code,
        test_code=source.test_code,
    )


def parse_lock(document: Document) -> Lock:
    advice = "restore it from version control, or delete it and bless to write a new one"
    lock = decode_versioned(document, Lock, LOCK_VERSION, "lock", advice)
    for case_id, entry in lock.cases.items():
        if any(digest not in lock.tables for _, digest in entry.data.values()):
            raise document.error(0, f"a table of {case_id!r} is missing; {advice}")
        if entry.candles not in lock.candles and (entry.candles or not entry.data):
            raise document.error(0, f"the candles of {case_id!r} are missing; {advice}")
    return lock


def render_lock(lock: Lock) -> bytes:
    """Sorted, a line per case and per series, and without series that no case uses.

    A blank line follows each, since git does not merge changes to lines that touch.
    """

    def section(members: Mapping[str, object]) -> bytes:
        encode = msgspec.json.encode
        lines = [b"\n    %b: %b" % (encode(key), encode(members[key])) for key in sorted(members)]
        return b"{%b\n  }" % b",\n".join(lines)

    entries = lock.cases.values()
    candles = {each.candles: lock.candles[each.candles] for each in entries if each.candles}
    tables = {digest: lock.tables[digest] for each in entries for _, digest in each.data.values()}
    layout = b'{\n  "version": %d,\n  "cases": %b,\n  "candles": %b%b\n}\n'
    more = b',\n  "tables": %b' % section(tables) if tables else b""
    return layout % (LOCK_VERSION, section(lock.cases), section(candles), more)
