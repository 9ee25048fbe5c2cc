"""The data root, the pins and the lock's record of the candles."""

import json
import shutil

import pytest
import tzdata
from blake3 import blake3

from pytest_wickra import run_suite
from pytest_wickra.data.times import utc


@pytest.fixture
def waves(project):
    return project.path / "datasets" / "waves.csv"


def pins(project):
    return json.loads((project.path / "datasets/MANIFEST.json").read_bytes())


def test_the_data_root_comes_from_flag_ini_or_the_suites_folder(project, waves):
    project.freeze()
    shutil.move(waves.parent, project.path / "elsewhere")
    project.run().assert_outcomes(failed=1)
    project.run("--wickra-data-root=elsewhere").assert_outcomes(passed=1)
    project.write("pytest.ini", "[pytest]\nwickra_data_root = elsewhere\n")
    project.run().assert_outcomes(passed=1)
    assert run_suite(project.suite).passed == 1
    project.write("pytest.ini", "[pytest]\n")
    shutil.move(project.path / "elsewhere/waves.csv", project.suite.parent)
    project.run().assert_outcomes(passed=1)


@pytest.mark.parametrize("ref", ["../out.csv", "a/../../out.csv", "..\\out.csv", "C:out.csv", None])
def test_a_ref_cannot_leave_the_data_root(project, waves, ref):
    outside = shutil.copy(waves, project.path / "out.csv")
    project.write_suite(project.case(dataset_ref=ref or str(outside)))
    assert "leads outside the data root" in run_suite(project.suite).results[0].error


def test_a_link_cannot_leave_the_data_root(project, waves, symlink):
    symlink(waves.parent / "link.csv", shutil.copy(waves, project.path / "out.csv"))
    project.write_suite(project.case(dataset_ref="link.csv"))
    assert "leads outside the data root" in run_suite(project.suite).results[0].error


def test_bless_makes_no_pins_unasked_but_keeps_them_up(project, waves):
    project.freeze()
    assert "MANIFEST.json" not in project.files()
    project.write("datasets/MANIFEST.json", json.dumps({"z.csv": "a" * 64, "a.csv": "b" * 64}))
    project.bless()
    digest = blake3(waves.read_bytes()).hexdigest()
    assert list(pins(project).items()) == [
        ("z.csv", "a" * 64),
        ("a.csv", "b" * 64),
        ("waves.csv", digest),
    ]


def test_other_bytes_than_pinned_fail_until_blessed(project, waves):
    project.write("datasets/MANIFEST.json", "{}")
    project.freeze(project.case(), project.case("two"))
    waves.write_bytes(waves.read_bytes().replace(b",1000\n", b",1000.0\n"))
    result = project.run()
    result.assert_outcomes(failed=2)
    result.stdout.fnmatch_lines(
        [
            "*waves.csv differs from its pin*",
            "  data      the same candles in other bytes than are pinned*",
        ]
    )
    assert run_suite(project.suite).failed == 2
    suite = project.suite.read_bytes()
    project.bless().stdout.fnmatch_lines(["pinned the new bytes of waves.csv, for all cases*"])
    project.run().assert_outcomes(passed=2)
    assert project.suite.read_bytes() == suite


@pytest.mark.parametrize(("pinned", "checkout"), [(b"\n", b"\r\n"), (b"\r\n", b"\n")])
def test_a_checkout_with_other_line_ends_passes(project, waves, pinned, checkout):
    text = waves.read_bytes()
    waves.write_bytes(text.replace(b"\n", pinned))
    project.write("datasets/MANIFEST.json", "{}")
    project.freeze()
    waves.write_bytes(text.replace(b"\n", checkout))
    project.write(project.lock, project.lock.read_bytes().replace(b"\n", b"\r\n"))
    files = project.files()
    project.run().assert_outcomes(passed=1)
    project.bless()
    assert project.files() == files


def test_a_pin_holds_in_any_letter_case(project):
    project.freeze()
    project.write("datasets/MANIFEST.json", json.dumps({"WAVES.csv": "a" * 64}))
    project.failure().fnmatch_lines(["*differs from its pin*"])


def test_broken_pins_are_an_error(project):
    project.freeze()
    project.write("datasets/MANIFEST.json", '{\n"waves.csv": "abc"}')
    project.run().stdout.fnmatch_lines(["datasets/MANIFEST.json:2: the pin of 'waves.csv' must*"])


def test_other_candles_are_red_even_with_the_same_report(project, waves):
    project.freeze()
    lines = waves.read_bytes().splitlines()
    lines[42] += b"1"  # The volume of bar 41, which the strategy never reads.
    waves.write_bytes(b"\n".join(lines) + b"\n")
    result = project.run()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(
        [
            "one: the report is the same, but the candles of waves.csv differ*",
            "  data      changed: waves.csv, within bars 40-43 (2023-11-16 14:13:20 to *)",
            "passed=true, hash_match=true*",
        ]
    )
    project.edit(lambda case: case.update(id="renamed"))
    assert not run_suite(project.suite).results[0].reproduced
    project.bless()
    project.run().assert_outcomes(passed=1)


def test_the_same_candles_in_another_layout_are_no_change(project, waves):
    project.freeze()
    header, *rows = waves.read_text(encoding="utf-8").splitlines()
    lines = [";".join(reversed(line.split(","))) for line in [header.title(), *reversed(rows)]]
    project.write(waves, "\r\n".join(lines) + "\r\n")
    project.run().assert_outcomes(passed=1)


def test_a_stale_lock_entry_is_ignored_and_named(project):
    project.freeze()
    old_lock = project.lock.read_bytes()
    project.write_candles("waves.csv", project.waves(150))
    project.bless()
    project.write(project.lock, old_lock)
    result = project.run()
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["1 case with a stale or missing lock entry*"])


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (b'"version": 1', b'"version": 2', "*version 2 needs a newer pytest-wickra"),
        (b'  "cases"', b'<<<<<<< ours\n  "cases"', "*.json:3: *merge conflict; restore it*"),
        (b'"capital"', b'"cash"', "*not a valid lock*capital*"),
        (b'"candles":"', b'"candles":"0', "*the candles of 'one' are missing*"),
    ],
)
def test_a_lock_that_cannot_be_read_is_an_error_and_is_kept(project, old, new, message):
    project.freeze()
    project.write(project.lock, project.lock.read_bytes().replace(old, new))
    files = project.files()
    result = project.bless()
    assert result.ret != 0
    result.stdout.fnmatch_lines([message])
    assert project.files() == files


def write_local_times(project):
    rows = "".join(f"13.07.2024 {hour:02}:00;1,5;3;1;2\n" for hour in range(9, 18))
    project.write("datasets/waves.csv", "Date;Open;High;Low;Close\n" + rows)
    project.write_suite(datasets={"waves.csv": {"timezone": "America/Vancouver"}})


def test_the_first_bless_of_a_dataset_says_how_it_was_read(project):
    write_local_times(project)
    line = (
        "read waves.csv: 9 bars, 2024-07-13 16:00:00 UTC to 2024-07-14; *semicolons*decimal comma*"
    )
    project.bless().stdout.fnmatch_lines([line])
    project.set_fee()
    project.bless().stdout.no_fnmatch_line("read waves.csv*")


def test_other_zone_rules_are_named_where_the_candles_changed(project, monkeypatch):
    write_local_times(project)
    project.bless()
    frozen_on = tzdata.IANA_VERSION
    monkeypatch.setattr(tzdata, "IANA_VERSION", "2099a")
    files = project.files()
    assert (project.bless().ret, project.files()) == (0, files)
    monkeypatch.setattr(utc, "utc_offsets", lambda *_: -8 * 3600)  # Summer time is abolished.
    project.failure().fnmatch_lines([f"  data      changed: *; tzdata {frozen_on} → 2099a*"])
    lock = project.suite.with_suffix(".lock.json")
    project.write(lock, lock.read_bytes().replace(f',"tzdata":"{frozen_on}"'.encode(), b""))
    project.failure().fnmatch_lines(["  data      changed: *tzdata 2099a; the bless recorded none"])
