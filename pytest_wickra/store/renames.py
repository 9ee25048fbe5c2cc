"""What a renamed case has in common with the record of its former name."""

import msgspec

from pytest_wickra.provenance import Provenance
from pytest_wickra.suite.data_root import fits_pattern, normal_ref
from pytest_wickra.suite.model import Case
from pytest_wickra.support.secrets import without_secrets


def likeness(source: Case | Provenance) -> bytes:
    """The digests of the data are no part of it: a rename must not hide that they changed."""
    strategy = without_secrets(source.strategy)
    parts = strategy, source.capital, source.window, source.exact, source.ignore
    return msgspec.json.encode((*parts, normal_ref(source.dataset_ref)), order="sorted")


def names_same_tables(case: Case, recorded: Provenance) -> bool:
    refs = {name: normal_ref(table.ref) for name, table in recorded.tables.items()}
    if isinstance(case.data, dict):
        return refs == {name: normal_ref(ref) for name, ref in case.data.items()}
    if not case.data or not refs:
        return not case.data and not refs
    return all(fits_pattern(ref, normal_ref(case.data)) for ref in refs.values())
