"""`stream`: a run on the whole series and a run bar by bar give the same bytes."""

from pytest_wickra.checks.subject import Subject, difference_lines
from pytest_wickra.comparison import repeats, snapshot_of


def find_problems(subject: Subject) -> list[str]:
    engines = subject.engine.batch_and_stream()
    batch, streamed = (snapshot_of(each.run(subject.inputs), subject.rules) for each in engines)
    if repeats(batch, streamed, subject.rules):
        return []
    return ["bar by bar, the report is not that of a batch run", *difference_lines(batch, streamed)]
