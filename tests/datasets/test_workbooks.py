"""Sheets of .xlsx and .xls workbooks."""

import datetime as dt
import gzip
import io

import openpyxl
import pytest
import xlwt

from pytest_wickra.data import limits

HEADER = ["Date", "Open", "High", "Low", "Close", "Volume"]


def xlsx(**sheets):
    book, content = openpyxl.Workbook(), io.BytesIO()  # Its first sheet stays empty.
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(content)
    return content.getvalue()


def xls(**sheets):
    book, content = xlwt.Workbook(), io.BytesIO()
    formats = {dt.datetime: "YYYY-MM-DD hh:mm", dt.date: "YYYY-MM-DD", dt.time: "hh:mm"}
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for number, row in enumerate(rows):
            for at, cell in enumerate(row):
                style = xlwt.easyxf(num_format_str=formats.get(type(cell), "General"))
                sheet.write(number, at, cell, style)
    book.save(content)
    return content.getvalue()


def bars(candles, time_cells=lambda moment: [moment]):
    rows = zip(*(column.tolist() for column in candles.columns()), strict=True)
    start = dt.datetime(1970, 1, 1)
    return [[*time_cells(start + dt.timedelta(seconds=time)), *rest] for time, *rest in rows]


@pytest.fixture(params=[xlsx, xls])
def workbook(request):
    return request.param


def test_a_sheet_is_read_as_text_is(read, workbook, hourly, daily):
    report = [["Prices, hourly"], [], HEADER, *bars(hourly), [], ["Source: a vendor"]]
    assert read(workbook(Prices=report)).candles == hourly
    assert read(gzip.compress(workbook(Prices=report))).candles == hourly
    assert read(workbook(Prices=[[None, *row] for row in report])).candles == hourly
    apart = bars(hourly, lambda moment: [moment.date(), moment.time()])
    assert read(workbook(Prices=[["Date", "Time", *HEADER[1:]], *apart])).candles == hourly
    digits = bars(daily, lambda moment: [int(f"{moment:%Y%m%d}")])
    assert read(workbook(Prices=digits)).candles == daily


def test_one_of_several_sheets_is_chosen_by_name(read, refusal, workbook, hourly, daily):
    content = workbook(Hours=[HEADER, *bars(hourly)], Days=[HEADER, *bars(daily)])
    assert read(content, sheet="Days").candles == daily
    for options in ({}, {"sheet": "Weeks"}):
        assert "the sheets 'Hours', 'Days'; set the option sheet" in refusal(content, **options)


def test_damage_is_refused_with_the_number_of_its_row(refusal, workbook, daily):
    rows = [[], HEADER, *bars(daily)]
    rows[4][2] = "closed"
    assert "line 5: 'closed' in column 'High'" in refusal(workbook(Prices=rows))
    assert "damaged" in refusal(workbook(Prices=rows)[:2000])
    assert "the sheet is empty" in refusal(workbook(Prices=[]))


def test_limits(refusal, workbook, daily, monkeypatch):
    monkeypatch.setattr(limits, "MAX_ROWS", 11)
    assert "12 rows are over the limit" in refusal(workbook(Prices=[HEADER, *bars(daily)]))
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    assert "unpacked file is over the limit" in refusal(workbook(Prices=[["x" * 30_000]] * 40))


def test_a_stray_cell_in_the_far_corner_does_not_exhaust_memory(refusal):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(content)
    assert "too large" in refusal(content.getvalue())


def test_the_margins_of_a_sheet_take_no_memory(refusal):
    book, content = openpyxl.Workbook(), io.BytesIO()
    book.active["XFD1048576"] = 1
    book.save(content)
    assert "no rows with a time" in refusal(content.getvalue())


def test_a_number_cell_keeps_its_value_whatever_the_text_cells_show(read, refusal, workbook):
    bar = [dt.date(2025, 3, 13), 1.234, 1.456, 1.123, 1.345]
    assert read(workbook(Prices=[HEADER, [*bar, 7]])).candles.close.tolist() == [1.345]
    content = workbook(Prices=[HEADER, [*bar, "1,5K"]])
    for options in ({}, {"decimal": ","}):
        assert "does not fit the decimal" in refusal(content, **options)
