"""`stream`: a run on the whole series and a run bar by bar give the same bytes."""

from pytest_wickra.checks.subject import Subject, difference_lines
from pytest_wickra.compare import canonical_form


def find_problems(subject: Subject) -> list[str]:
    engines = subject.engine.batch_and_stream()
    batch, streamed = (canonical_form(each.run(subject.inputs), subject.rules) for each in engines)
    if batch == streamed:
        return []
    return ["bar by bar, the report is not that of a batch run", *difference_lines(batch, streamed)]
