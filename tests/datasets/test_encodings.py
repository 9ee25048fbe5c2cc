import pytest

from pytest_wickra import WickraError, read_table

BARS = "2025-03-13;1204,5;1219;1198;1215;1230\r\n2025-03-14;1216;1231;1211;1228;987\r\n"
ENGLISH = "Date;Open;High;Low;Close;Volume\r\n"
WESTERN = [
    "Datum;Eröffnung;Höchstkurs;Tief;Schluss;Stück\r\n" + BARS,
    "Fecha;Apertura;Máximo;Mínimo;Último;Vol.\r\n" + BARS,
    "Société Générale ©\r\n" + ENGLISH + BARS,
    ENGLISH + BARS.replace("2025-03-13", "13 März 2025"),
    ENGLISH + BARS.replace(";12", ";€1\N{NO-BREAK SPACE}2"),
    ENGLISH + BARS.replace(";12", ";£12"),
    BARS,
    "Datum;Eröffnung;Hoch;Tief;Schluss;Stück;Art\r\n" + BARS.replace("\r", ";é\r") * 200,
    ENGLISH.replace("\r", ";N\r") + BARS.replace("\r", ";ÄÖ\r") * 200,
]


@pytest.fixture
def expected(read):
    return read(ENGLISH + BARS).candles


@pytest.mark.parametrize("text", WESTERN, ids=range(len(WESTERN)))
@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_unicode_and_western_text_need_no_option(read, expected, text, encoding):
    assert read(text.encode(encoding)).candles == expected


@pytest.mark.parametrize(
    ("title", "encoding"), [("Сбербанк", "cp1251"), ("トヨタ、", "cp932"), ("Ťuk", "cp1250")]
)
def test_other_text_needs_no_option_where_it_is_not_read(read, expected, title, encoding):
    assert read(f"{title}\r\n{ENGLISH}{BARS}".encode(encoding)).candles == expected


@pytest.mark.parametrize(
    ("name", "encoding"), [("万科A", "gbk"), ("삼성전자", "cp949"), ("終値", "cp932")]
)
def test_a_table_with_words_of_another_script_asks_for_the_option(tmp_path, name, encoding):
    path = tmp_path / "names.csv"
    path.write_text("date,name,px\n" + f"2025-03-13,{name},1.5\n" * 200, encoding=encoding)
    with pytest.raises(WickraError, match="set the option encoding"):
        read_table(path)
    assert read_table(path, encoding=encoding)["name"][0] == name


def test_a_header_in_another_encoding_asks_for_the_option(read, refusal, expected):
    content = ("日付;始値;高値;安値;終値;出来高\r\n" + BARS).encode("shift_jis")
    assert "set the option encoding" in refusal(content)
    assert read(content, encoding="shift_jis").candles == expected
    assert r"line 1: b'\x93' is not utf-8 text" in refusal(content, encoding="utf-8")
    assert "'sjis2' is not an encoding" in refusal(content, encoding="sjis2")
