"""Writes Excel samples with openpyxl, and a large workbook to time calamine on."""

import io
import math
import re
import zipfile
from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

from openpyxl import Workbook
from openpyxl.utils.datetime import CALENDAR_MAC_1904
from python_calamine import CalamineWorkbook

from tests.tools.native.benchmark import Benchmark, Log

Rows = Sequence[Sequence[Any]]

START = datetime(2026, 3, 1, 23, 59, 59)
SHEET_PATH = "xl/worksheets/sheet1.xml"
MAX_ROWS = 1_048_575


def workbook(sheets: dict[str, Rows]) -> Any:
    book = Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return book


def parts_of(book: Any) -> dict[str, bytes]:
    """Returns a workbook's parts, without the times at which it was made."""
    saved = io.BytesIO()
    book.save(saved)
    with zipfile.ZipFile(saved) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    times = rb"<dcterms:(created|modified).*?</dcterms:\1>"
    parts["docProps/core.xml"] = re.sub(times, b"", parts["docProps/core.xml"])
    return parts


def write_archive(
    path: Path, parts: dict[str, bytes], method: int = zipfile.ZIP_DEFLATED
) -> None:
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in parts.items():
            archive.writestr(zipfile.ZipInfo(name), content, method)


def save(book: Any, path: Path, edit: Callable[[bytes], bytes] = bytes) -> None:
    parts = parts_of(book)
    parts[SHEET_PATH] = edit(parts[SHEET_PATH])
    write_archive(path, parts)


def bench() -> Any:
    """Returns a report, and a table with all that people put around one."""
    report: Rows = [["Operator", "Start time"], ["Kim", START], ["Result", "ok"]]
    table: list[list[Any]] = [
        ["Pump test, run 7"],
        [],
        ["Time", "Inlet\npressure", None, "flow", "valve", "state"],
        ["ms", "bar", None, "l/min"],
        [0, 1.234, None, 10, False, "idle"],
        [100, "1.5", None, "-", True, 'run, "fast"', None, "checked by Kim"],
        [],
        [200, 2, None, None, True, "#N/A"],
        [300, 2.5, None, 12.5, False, "idle"],
    ]
    return workbook({"Report": report, "Data": [[]] + [[None, *row] for row in table]})


def times() -> Any:
    steps = [timedelta(milliseconds=step) for step in (0, 999, 1000, 1001)]
    instants = [START + step for step in steps]
    hours = [timedelta(hours=count) for count in (-0.5, 0, 23.5, 49)]
    return workbook(
        {
            "Dates": [["time", "x"], *([instant, 1] for instant in instants)],
            "Midnight": [
                ["time", "x"],
                *([instant, 1] for instant in instants[2:]),
            ],
            "Days": [["date", "x"], [date(2026, 3, 1), 1], [date(2026, 3, 2), 2]],
            "Clock": [["time", "x"], *([instant.time(), 1] for instant in instants)],
            "Split": [
                ["date", "time", "x"],
                *([instant.date(), instant.time(), 1] for instant in instants),
            ],
            "Elapsed": [["time", "lap"], *([hour, time(0, 1, 30)] for hour in hours)],
        }
    )


def formulas() -> Any:
    rows: list[list[Any]] = [["time", "volts", "double", "ratio"]]
    for number in range(2, 6):
        ratio = "#DIV/0!" if number == 3 else 1
        rows.append([number - 2, number, f"=2*B{number}", ratio])
    return workbook({"Data": rows})


def with_saved_values(values: dict[int, int]) -> Callable[[bytes], bytes]:
    """Returns an edit that gives the formulas in these rows their values."""

    def edit(sheet: bytes) -> bytes:
        for row, value in values.items():
            formula = rb"(<f>2\*B%d</f>)<v ?(/>|></v>)" % row
            sheet = re.sub(formula, rb"\1<v>%d</v>" % value, sheet)
        return sheet

    return edit


def merged() -> Any:
    rows = [[0, 1, 2, 3, 4], [1, 5, 6, 7, 8]]
    tiers = [["time", "Motor", None, "Pump"], [None, "speed", "temp", "speed", "temp"]]
    book = workbook(
        {"Tiers": [*tiers, *rows], "Wide": [["time", "x", "accel"], *rows]},
    )
    for cells in ["A1:A2", "B1:C1", "D1:E1"]:
        book["Tiers"].merge_cells(cells)
    book["Wide"].merge_cells("C1:E1")
    return book


def forms() -> Any:
    return workbook(
        {
            "Long": [["time", "name", "value"], [0, "a", 1], [0, "b", 2], [1, "a", 3]],
            "Events": [["time", "step", "n"], [0, "Start", 1], [1, "Stop", 2]],
            "Bare": [[0, 5], [1, 6]],
            "Untimed": [["x"], [5], [], [7]],
            "Commas": [["time", "x"], [0, "1.200,5"], [1, 1.234], [2, "2,5"]],
            "Faulty": [["time", "x"], [0, 1], ["#REF!", 2], [2, 3], [1, 4]],
            "Empty": [],
        }
    )


def write_samples(folder: Path) -> None:
    save(bench(), folder / "bench.xlsx")
    save(times(), folder / "times.xlsx")
    save(merged(), folder / "merged.xlsx")
    save(forms(), folder / "forms.xlsx")
    save(formulas(), folder / "formulas.xlsx", with_saved_values({2: 4, 3: 6, 5: 10}))
    zeros = with_saved_values(dict.fromkeys(range(2, 6), 0))
    save(formulas(), folder / "uncalculated.xlsx", zeros)

    rows: Rows = [["time", "x"], [START, 1], [START + timedelta(seconds=1), 2]]
    book = workbook({"Data": rows, "Old": rows})
    book["Old"].sheet_state = "hidden"
    book.epoch = CALENDAR_MAC_1904
    save(book, folder / "from-1904.xlsx")

    book = workbook(
        {"Data": [["time", "load [%]", "share"], [0, 0.57, 0.57], [1, 0.95, 0.95]]}
    )
    for cell in ["B2", "B3", "C2", "C3"]:
        book["Data"][cell].number_format = "0%"
    save(book, folder / "percentages.xlsx")

    halves: dict[str, Rows] = {
        "One": [["time", "x"], [0, 1], [1, 1]],
        "Two": [[2, 99], [3, 99]],
    }
    save(workbook(halves), folder / "continued.xlsx")

    # Its parts are not compressed, so a test can change a value.
    plain = parts_of(workbook({"Data": [["time", "x"], [0, 777], [1, 778]]}))
    del plain["xl/theme/theme1.xml"]
    write_archive(folder / "stored.xlsx", plain, zipfile.ZIP_STORED)
    write_archive(folder / "logs.zip", {"run.csv": b"time,x\n0,1\n"})
    write_archive(folder / "binary.xlsb", {"xl/workbook.bin": b""})
    write_archive(folder / "open.ods", {"mimetype": b"", "content.xml": b""})


def write_log(folder: Path, megabytes: int) -> Log:
    """Writes a sheet of twelve columns, with about that many megabytes of XML."""
    names = ["time", *(f"sensor{number}" for number in range(11))]
    parts = parts_of(workbook({"Data": [names]}))
    head, tail = parts.pop(SHEET_PATH).split(b"</sheetData>")
    rows = min(megabytes * 10**6 // 440, MAX_ROWS)
    head = head.replace(b'ref="A1:L1"', b'ref="A1:L%d"' % (rows + 1))
    path = folder / "rig.xlsx"
    write_archive(path, parts)
    # openpyxl would take minutes over these rows.
    with (
        zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(SHEET_PATH, "w") as sheet,
    ):
        sheet.write(head)
        for row in range(2, rows + 2):
            values = [row / 100, *(k * math.sin(row / k) for k in range(7, 18))]
            cells = (
                f'<c r="{column}{row}"><v>{value:.5f}</v></c>'
                for column, value in zip("ABCDEFGHIJKL", values, strict=True)
            )
            sheet.write(f'<row r="{row}">{"".join(cells)}</row>'.encode())
        sheet.write(b"</sheetData>" + tail)
    return Log(path, [], names[1::2][:5])


def read_with_calamine(log: Log) -> list[float]:
    sheet = CalamineWorkbook.from_path(log.path).get_sheet_by_index(0)
    table: list[list[Any]] = sheet.to_python()
    names, rows = table[0], table[1:]
    columns = [names.index(signal) for signal in log.signals]
    return [float(max(row[column] for row in rows)) for column in columns]


BENCHMARKS: list[Benchmark] = [
    Benchmark("xlsx", write_log, "python-calamine", read_with_calamine, target=1.0)
]
