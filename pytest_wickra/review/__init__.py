"""`review`: what a change does to the frozen results. It reads two trees, and runs nothing."""

from pytest_wickra.explain.overview import headline_rank
from pytest_wickra.report.view import ReportView
from pytest_wickra.review.cases import Frozen, files_by_stem, touched_cases
from pytest_wickra.review.changes import change_of, largest_move
from pytest_wickra.review.findings import Listed, Review
from pytest_wickra.review.pairs import paired_cases
from pytest_wickra.review.trees import Tree
from pytest_wickra.review.weakened import all_weakened


def review(old: Tree, new: Tree, with_charts: bool = False) -> Review:
    """Raises WickraError."""
    stems = files_by_stem(old, new)
    cases = paired_cases(touched_cases(old, new, stems), touched_cases(new, old, stems), new)
    changes = [change for pair in cases.pairs if (change := change_of(*pair, with_charts))]
    changed = [change for change in changes if not change.is_same]
    return Review(
        base=old.name,
        head=new.name,
        weakened=all_weakened(old, new, cases, stems),
        changed=sorted(changed, key=largest_move, reverse=True),
        added=[_listed(case) for case in cases.added],
        removed=[_listed(case) for case in cases.removed],
        same=[change for change in changes if change.is_same],
    )


def _listed(case: Frozen) -> Listed:
    figures = {
        name: value
        for _, name, value in ReportView(case.report.tree()).metrics()
        if type(value) in (int, float) and headline_rank(name)
    }
    return Listed(case.suite, case.name, figures)
