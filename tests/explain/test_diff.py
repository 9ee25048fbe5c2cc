import copy

from hypothesis import given
from hypothesis import strategies as st

from pytest_wickra import canonicalize
from pytest_wickra.report.diff.differences import differences

cells = st.sampled_from([0, 1, 2.5, 2.50000001, 300.25, 2**62, 2**62 + 1, None, True, "a", [1]])
numbers = st.sampled_from([0, 1, 2.5, 2.50000001, 300.25, 2**62, 2**62 + 1])


@given(st.data(), st.sampled_from([cells, numbers]))
def test_a_column_finds_what_single_rows_find(data, cell):
    old = data.draw(st.lists(st.fixed_dictionaries({"x": cell}), min_size=9, max_size=15))
    new = copy.deepcopy(old)
    for row in data.draw(st.lists(st.sampled_from(new), max_size=4)):
        row["x"] = data.draw(cell)

    by_row = [
        d for n, pair in enumerate(zip(old, new, strict=True)) for d in differences(*pair, (n,))
    ]
    by_column = list(differences(old, new))

    assert bool(by_column) == (canonicalize(old) != canonicalize(new))
    if by_row:
        [found] = by_column
        assert found.rows == len(by_row)
        assert found.size == max((not d.is_noise, d.size) for d in by_row)[1]
        assert found.first == next((d for d in by_row if not d.is_noise), by_row[0])
