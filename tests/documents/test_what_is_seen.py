"""The text says what a person sees on the page, and what is left out is reported."""

from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from openpyxl.styles import Font

from commonbrain.documents.extraction import extract, reading
from commonbrain.documents.extraction.cells import shown
from tests.support.formats import mapped_pdf, opendocument
from tests.support.samples import at, pdf, saved, text_of

SENTENCE = "Pay ~~40~~55 of 10^6, see [the policy](https://example.com/p)"
HIDDEN = "Hidden in the file, and left out of the text: "


def read(name, content):
    found = extract(name, content.encode() if isinstance(content, str) else content)
    return "\n\n".join(part.text for part in found.parts), " ".join(found.remarks)


@pytest.mark.parametrize(("minus", "ligature"), [("\x01", "\x0e"), ("\x02", "\x1e"), ("\x0b", "\x0c")])
def test_a_pdf_sign_that_maps_to_a_control_character_is_read_or_marked(minus, ligature):
    text, remarks = read("a.pdf", mapped_pdf(at(72, 700, "Net –4200 is diXcult"), {"–": minus, "X": ligature}))
    assert text == "Net −4200 is di\ufffdcult"
    assert remarks == "Not read, and marked in the text: 1 character."


def test_a_pdf_marks_struck_and_raised_text_and_gives_its_links():
    line = "BT /F 10 Tf 72 700 Td (Pay 4055 of 10) Tj /F 6 Tf 4 Ts (6) Tj /F 10 Tf 0 Ts (, see the policy) Tj ET "
    rules = "92 703 11 0.5 re f 72 698 120 0.5 re f"
    link = "<< /Subtype /Link /Rect [166 697 215 710] /A << /S /URI /URI (https://example.com/p) >> >>"
    assert text_of("a.pdf", pdf(line + rules, page="/Annots [4 0 R]", extra=[link])) == SENTENCE


def test_a_pdf_leaves_out_what_is_covered_white_or_off_the_page():
    boxed = at(72, 700, "Salary:") + at(110, 700, "91000") + "107 696 36 14 re f "
    unseen = "1 g " + at(72, 660, "white") + "0 g " + at(72, 640, "Signed") + at(700, 600, "outside")
    assert read("a.pdf", pdf(boxed + unseen)) == ("Salary: [blacked out]\n\nSigned", f"{HIDDEN}3 passages.")


SALARY = at(72, 700, "Salary:") + at(110, 700, "91000") + at(145, 700, "a year")
BOX = "107 696 34 14 re f "
# A scanner lays invisible text over its picture.
SCANNED = "q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID f0> EI Q 3 Tr " + SALARY
REDACTED = "Salary: [blacked out] a year"


@pytest.mark.parametrize(
    ("content", "annotation", "text"),
    [
        (SALARY + "110 699.5 27.8 8 re f", "", REDACTED),
        (SALARY, "/Subtype /Square /IC [0 0 0] /Rect [107 696 141 710]", REDACTED),
        (SALARY + BOX, "/Subtype /Link /Rect [107 696 175 710] /A << /S /URI /URI (https://a.test/91000) >>", REDACTED),
        (SCANNED + BOX, "", f"[Read by OCR]\n\n{REDACTED}"),
        (SCANNED + "1 g " + BOX, "", "[Read by OCR]\n\nSalary: a year"),
        (SCANNED, "", "[Read by OCR]\n\nSalary: 91000 a year"),
        ("70 696 110 14 re f 1 g " + SALARY, "", "Salary: 91000 a year"),
        (SALARY, "/Subtype /Highlight /C [1 1 0] /Contents (Low) /Rect [107 696 141 710]", "Salary: 91000 a year"),
        (SALARY, "/Subtype /Text /Contents (Low) /Rect [200 696 220 716]", "Salary: 91000 a year"),
    ],
    ids=["tight", "annotation", "link", "scan", "white patch", "bare scan", "white on black", "highlight", "comment"],
)
def test_a_pdf_leaves_out_what_is_redacted_in_any_way_and_no_more(content, annotation, text):
    made = pdf(content)
    if annotation:
        made = pdf(content, page="/Annots [4 0 R]", extra=[f"<< {annotation} >>"])
    assert reading.read(".pdf", made).parts[0].text == text


@pytest.mark.parametrize("drawn", ["whole", "word by word"])
def test_arabic_in_a_pdf_is_in_reading_order(drawn):
    letters = {"a": "ي", "b": "و", "c": "م", "d": "لا", "e": "س"}
    words = [(72, "cba"), (92, "25"), (107, "cde")]
    content = at(72, 700, "cba 25 cde")
    if drawn != "whole":
        content = "".join(at(x, 700, word) for x, word in reversed(words))
    assert text_of("a.pdf", mapped_pdf(content, letters)) == "سلام 25 يوم"


@pytest.mark.parametrize("order", ["by rows", "by columns", "turned"])
def test_a_pdf_table_of_numbers_keeps_its_rows(order):
    rows = [["Year", "Gain", "Loss"], ["2025", "1,200", "-4,200"], ["2026", "", "-17"], ["2027", "3,100", "9"]]
    cells = [(x, 700 - 14 * y, text) for y, row in enumerate(rows) for x, text in zip((72, 120, 152), row, strict=True)]
    content = "".join(at(*cell) for cell in (sorted(cells, key=lambda cell: cell[0]) if "col" in order else cells))
    if order == "turned":
        content = f"0 1 -1 0 750 0 cm {content}"
    lines = text_of("a.pdf", pdf(content.replace("152 700", "158 700"))).split("\n")
    assert lines[:1] + lines[2:] == [f"| {' | '.join(row)} |" for row in rows]


def test_two_columns_of_prose_in_a_pdf_stay_apart():
    left = [f"The left column goes on in line {number} of it" for number in "abc"]
    right = [f"The right column has its own line {number} too" for number in "abc"]
    columns = {72: left, 330: right}
    content = "".join(at(x, 700 - 12 * y, line) for x, lines in columns.items() for y, line in enumerate(lines))
    assert text_of("a.pdf", pdf(content)) == "\n".join([*left, "", *right])


def test_word_gives_marks_links_signs_and_equations_and_no_hidden_text():
    document = docx.Document()
    document.styles.add_style("Secret", 2).font.hidden = True
    paragraph = document.add_paragraph("Pay ")
    paragraph.add_run("4").font.strike = paragraph.add_run("0").font.strike = True
    paragraph.add_run("55 of 10")
    paragraph.add_run("6").font.superscript = True
    paragraph.add_run(" floor 30", "Secret")
    paragraph.add_run(", see ")
    key = document.part.relate_to("https://example.com/p", docx.opc.constants.RELATIONSHIP_TYPE.HYPERLINK, True)
    link = f'<w:hyperlink {nsdecls("w", "r")} r:id="{key}"><w:r><w:t>the policy</w:t></w:r></w:hyperlink>'
    paragraph._p.append(parse_xml(link))
    document.add_paragraph("– 5 ").add_run("m").font.name = "Symbol"
    half = "<m:f><m:num><m:r><m:t>1</m:t></m:r></m:num><m:den><m:r><m:t>2</m:t></m:r></m:den></m:f>"
    signed = f'<w:r><w:sym w:font="Symbol" w:char="F02D"/><w:t>7 or </w:t></w:r><m:oMath>{half}</m:oMath>'
    document.element.body.insert(2, parse_xml(f"<w:p {nsdecls('w', 'm')}>{signed}</w:p>"))
    grid = document.add_table(1, 2)
    grid.cell(0, 0).paragraphs[0].style, grid.cell(0, 1).text = "List Number", "Due"
    grid.cell(0, 0).paragraphs[0].add_run("Fee")
    text = f"{SENTENCE}\n\n– 5 μ\n\n−7 or 1/2\n\n| 1. Fee | Due |\n| --- | --- |"
    assert read("a.docx", saved(document)) == (text, f"{HIDDEN}1 passage.")


def test_slides_give_marks_and_merged_cells_and_no_hidden_slide():
    deck = pptx.Presentation()
    hidden, slide = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    hidden.shapes.add_textbox(0, 0, 9, 9).text = "Layoffs"
    hidden.element.set("show", "0")
    paragraph = slide.shapes.add_textbox(0, 0, 9, 9).text_frame.paragraphs[0]
    looks = {"40": {"strike": "sngStrike"}, "6": {"baseline": "30000"}}
    for text in "Pay ", "40", "55 of 10", "6", ", see ", "the policy":
        run = paragraph.add_run()
        run.text = text
        run.font._element.attrib.update(looks.get(text, {}))
    run.hyperlink.address = "https://example.com/p"
    grid = slide.shapes.add_table(2, 2, 0, 50, 99, 99).table
    grid.cell(0, 0).merge(grid.cell(1, 0))
    grid.cell(0, 0).text, grid.cell(0, 1).text, grid.cell(1, 1).text = "Pro", "1", "2"
    assert read("a.pptx", saved(deck)) == (
        f"{SENTENCE}\n\n| Pro | 1 |\n| --- | --- |\n| Pro | 2 |",
        f"{HIDDEN}1 slide.",
    )


def test_a_workbook_fills_merged_cells_and_leaves_out_what_is_hidden():
    book = openpyxl.Workbook()
    sheet = book.active
    power = CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))
    rows = [["Prices"], ["Plan", "Cost", "EU", "US"], ["Pro", 11, 40, power], [None, 12, 55], ["Old", 13, 1, 2]]
    for row in rows:
        sheet.append(row)
    for cells in "A1:D1", "A3:A4", "C4:D4":
        sheet.merge_cells(cells)
    sheet["C3"].font = Font(strike=True)
    sheet["D2"].hyperlink = "https://example.com/us"
    sheet.column_dimensions["B"].hidden = sheet.row_dimensions[5].hidden = True
    book.create_sheet("Salaries").sheet_state = "veryHidden"
    book["Salaries"]["A1"] = 91000
    table = (
        "| Plan | EU | [US](https://example.com/us) |\n| --- | --- | --- |\n| Pro | ~~40~~ | 10^6 |\n| Pro | 55 | 55 |"
    )
    assert read("a.xlsx", saved(book)) == (f"Prices\n\n{table}", f"{HIDDEN}1 row, 1 column, 1 sheet.")


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [(5, 'General" kg"', "5 kg"), (-5, 'General" kg"', "-5 kg"), (0, '"Yes";;"No"', "No"), (0, '0;-0;"-"??', "0")],
)
def test_a_format_of_words_is_shown(value, code, text):
    assert shown(value, code) == text


def test_a_web_page_follows_its_own_styles():
    page = """<style>.old{text-decoration:line-through} .off,.tab{display:none} .tab.on{display:block}</style>
        <p>Pay <span class="old">40</span>55 of 10<span style="vertical-align: super">6</span><b hidden>1</b>,
        see <a href="https://example.com/p">the policy</a><i class="off">2</i><p style="DISPLAY:none">3
        <ol type="a" start="2"><li class="tab on">CO<sub>2</sub> on the 1<sup>st</sup></ol>"""
    assert read("a.html", page) == (f"{SENTENCE}\n\nb. CO₂ on the 1st", f"{HIDDEN}3 passages.")


def test_rich_text_gives_marks_and_its_code_page_and_no_hidden_text():
    link = r'{\field{\*\fldinst HYPERLINK "https://example.com/p"}{\fldrslt the policy}}'
    source = (
        rf"{{\rtf1\ansi\ansicpg1251 Pay {{\strike 40}}55 of 10{{\super 6}}\v  floor\'e0\v0 , see {link}\par \'e4\'e0}}"
    )
    assert read("a.rtf", source) == (f"{SENTENCE}\n\nда", f"{HIDDEN}1 passage.")


def test_opendocument_text_gives_marks_and_no_hidden_text():
    looks = {"S": 'style:text-line-through-style="solid"', "U": 'style:text-position="super 58%"'}
    looks["H"] = 'text:display="none"'
    styles = "".join(
        f'<style:style style:name="{name}" style:family="text"><style:text-properties {look}/></style:style>'
        for name, look in looks.items()
    )
    struck, raised, hidden = (f'<text:span text:style-name="{name}">' for name in looks)
    link = '<text:a xlink:href="https://example.com/p">the policy</text:a>'
    body = f"<text:p>Pay {struck}40</text:span>55 of 10{raised}6</text:span>{hidden}3</text:span>, see {link}</text:p>"
    assert read("a.odt", opendocument("text", body, styles)) == (SENTENCE, f"{HIDDEN}1 passage.")


@pytest.mark.parametrize(
    ("name", "text", "encoding", "passage"),
    [
        ("a.csv", "name;price\nHélène;5 €\nBesançon;–4200", "cp1252", "| Hélène | 5 € |\n| Besançon | –4200 |"),
        ("a.csv", "名前,住所\n佐藤,名古屋", "cp932", "| 佐藤 | 名古屋 |"),
        ("a.html", '<meta charset="iso-8859-2"><p>Šťastný', "iso8859-2", "Šťastný"),
        ("a.xml", '<?xml version="1.0" encoding="ISO-8859-15"?><a>5 €</a>', "iso8859-15", "a: 5 €"),
    ],
)
def test_a_legacy_encoding_is_read_and_named(name, text, encoding, passage):
    found, remarks = read(name, text.encode(encoding))
    assert passage in found
    assert remarks.startswith("The text was read as ")


def test_quotation_marks_inside_a_cell_are_read_as_typed():
    text = text_of("a.tsv", 'title\tsize\n"Dune" review\t12"\n"Open\t3\nLast\t4\n')
    assert text.endswith('| "Dune" review | 12" |\n| "Open | 3 |\n| Last | 4 |')
    assert text_of("a.csv", 'title,n\n"Dune" review,1\n"a, b",2').endswith('| "Dune" review | 1 |\n| a, b | 2 |')


def test_an_older_word_file_gives_marks_and_no_hidden_text():
    text, remarks = read("a.doc", Path(__file__).with_name("marks.doc").read_bytes())  # Saved by LibreOffice.
    assert "Price ~~40~~55 and 10^6 of CO2  loss −4200 see [the policy](https://example.com/p)" in text
    assert "secret" not in text and "| Pro | 8 |" in text and text.endswith("[Text boxes, not read]")
    assert remarks.startswith(f"{HIDDEN}1 passage. Its text boxes were not read")
