"""Saves a CSV file as Excel would: typed numbers, dates and booleans, and text in a table of shared strings.

usage: workbook.py FILE.csv FILE.xlsx
"""

import csv
import datetime
import io
import re
import string
import sys
import zipfile
from pathlib import Path
from xml.sax.saxutils import escape

MAIN = "http://schemas.openxmlformats.org/spreadsheetml/2006/main"
PACKAGE = "http://schemas.openxmlformats.org/package/2006"
RELATION = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
CONTENT = "application/vnd.openxmlformats-officedocument.spreadsheetml"
PARTS = {"worksheet": "worksheets/sheet1.xml", "sharedStrings": "sharedStrings.xml", "styles": "styles.xml"}

NUMBER = re.compile(r"\d+(\.\d+)?")
DATE = re.compile(r"\d{4}-\d\d-\d\d")
DAY_ZERO = datetime.date(1899, 12, 30)


def relations(targets: dict[str, str]) -> str:
    each = (f'<Relationship Id="{kind}" Type="{RELATION}/{kind}" Target="{path}"/>' for kind, path in targets.items())
    return f'<Relationships xmlns="{PACKAGE}/relationships">{"".join(each)}</Relationships>'


def fixed_parts() -> dict[str, str]:
    kinds = PARTS | {"sheet.main": "workbook.xml"}
    types = (f'<Override PartName="/xl/{path}" ContentType="{CONTENT}.{kind}+xml"/>' for kind, path in kinds.items())
    return {
        "[Content_Types].xml": f"""<Types xmlns="{PACKAGE}/content-types">{"".join(types)}
            <Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>
            </Types>""",
        "_rels/.rels": relations({"officeDocument": "xl/workbook.xml"}),
        "xl/_rels/workbook.xml.rels": relations(PARTS),
        "xl/workbook.xml": f"""<workbook xmlns="{MAIN}" xmlns:r="{RELATION}">
            <sheets><sheet name="Sheet1" sheetId="1" r:id="worksheet"/></sheets></workbook>""",
        "xl/styles.xml": f"""<styleSheet xmlns="{MAIN}">
            <cellXfs count="2"><xf numFmtId="0"/><xf numFmtId="14" applyNumberFormat="1"/></cellXfs></styleSheet>""",
    }


def cell(place: str, text: str, shared: dict[str, int]) -> str:
    if NUMBER.fullmatch(text):
        return f'<c r="{place}"><v>{text}</v></c>'
    if DATE.fullmatch(text):
        return f'<c r="{place}" s="1"><v>{(datetime.date.fromisoformat(text) - DAY_ZERO).days}</v></c>'
    if text in ("true", "false"):
        return f'<c r="{place}" t="b"><v>{int(text == "true")}</v></c>'
    return f'<c r="{place}" t="s"><v>{shared.setdefault(text, len(shared))}</v></c>'


def convert(source: Path, target: Path) -> None:
    shared: dict[str, int] = {}
    with source.open(encoding="utf-8", newline="") as text, zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as book:
        for name, content in fixed_parts().items():
            book.writestr(name, content)
        with io.TextIOWrapper(book.open(f"xl/{PARTS['worksheet']}", "w"), encoding="utf-8") as sheet:
            sheet.write(f'<worksheet xmlns="{MAIN}"><sheetData>')
            for number, row in enumerate(csv.reader(text), 1):
                cells = (cell(f"{string.ascii_uppercase[at]}{number}", value, shared) for at, value in enumerate(row))
                sheet.write(f'<row r="{number}">{"".join(cells)}</row>')
            sheet.write("</sheetData></worksheet>")
        strings = "".join(f"<si><t>{escape(each)}</t></si>" for each in shared)
        book.writestr(
            f"xl/{PARTS['sharedStrings']}", f'<sst xmlns="{MAIN}" uniqueCount="{len(shared)}">{strings}</sst>'
        )


if __name__ == "__main__":
    convert(Path(sys.argv[1]), Path(sys.argv[2]))
