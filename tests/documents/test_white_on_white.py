"""Text in the colour of what lies behind it is left out. White text that can be seen is kept."""

import gzip
from pathlib import Path

import docx
import openpyxl
import pptx
from docx.enum.text import WD_COLOR_INDEX
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from docx.shared import RGBColor
from openpyxl.formatting.rule import CellIsRule
from openpyxl.styles import Color, Font, PatternFill
from openpyxl.worksheet.table import Table
from pptx.dml.color import RGBColor as SlideColour
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_SHAPE

from commonbrain.documents.extraction import extract
from tests.support.formats import opendocument
from tests.support.samples import saved

INCH = 914_400


def check(name, content, shown):
    found = extract(name, content)
    text = " ".join(part.text for part in found.parts)
    assert "numbat" not in text and [word for word in shown.split() if word not in text] == []
    assert "Hidden in the file" in " ".join(found.remarks)


def white_paragraph(holder, text):
    paragraph = holder.add_paragraph()
    paragraph.add_run(text).font.color.rgb = RGBColor(255, 255, 255)
    return paragraph


def word_document():
    document, navy = docx.Document(), f'<w:shd {nsdecls("w")} w:val="clear" w:fill="000080"/>'
    white_paragraph(document, "numbat")
    document.add_paragraph("Salary ").add_run("numbat").font.highlight_color = WD_COLOR_INDEX.BLACK
    white_paragraph(document, "banner")._p.get_or_add_pPr().append(parse_xml(navy))
    shaded, clear = document.add_table(1, 2, "Table Grid").rows[0].cells
    shaded._tc.get_or_add_tcPr().append(parse_xml(navy))
    white_paragraph(shaded, "header")
    white_paragraph(clear, "numbat")
    white_paragraph(document.add_table(1, 1, "Medium Shading 1").cell(0, 0), "styled")
    return document


def test_a_word_document():
    check("a.docx", saved(word_document()), "Salary [blacked out] banner header styled")


def test_white_text_stays_in_a_word_document_that_draws_behind_its_text():
    document = docx.Document()
    cover = f'<w:drawing {nsdecls("w", "wp")}><wp:anchor behindDoc="1"/></w:drawing>'
    document.sections[0].header.paragraphs[0].add_run()._r.append(parse_xml(cover))
    white_paragraph(document, "Annual report")
    assert extract("a.docx", saved(document)).parts[0].text == "Annual report"


def white_box(slide, text, top):
    run = slide.shapes.add_textbox(0, top, INCH, INCH // 2).text_frame.paragraphs[0].add_run()
    run.text, run.font.color.theme_color = text, MSO_THEME_COLOR.BACKGROUND_1


def test_slides():
    deck = pptx.Presentation()
    light, dark = (deck.slides.add_slide(deck.slide_layouts[6]) for _ in range(2))
    white_box(light, "numbat", 0)
    light.shapes.add_shape(MSO_SHAPE.RECTANGLE, 0, 2 * INCH, INCH, INCH)
    white_box(light, "banner", 2 * INCH)
    dark.background.fill.solid()
    dark.background.fill.fore_color.rgb = SlideColour(0, 0, 128)
    white_box(dark, "night", 0)
    check("a.pptx", saved(deck), "banner night")


def workbook():
    book, navy = openpyxl.Workbook(), PatternFill("solid", "000080")
    sheet = book.active
    for row in ["numbat"], ["numbat"], ["header"], ["conditional"], ["column"], ["plain"]:
        sheet.append(row)
    for place in "A1", "A3", "A4", "A5":
        sheet[place].font = Font(color="FFFFFF")
    sheet["A2"].font, sheet["A3"].fill = Font(color=Color(theme=0)), navy
    sheet.conditional_formatting.add("A4", CellIsRule("notEqual", ["0"], fill=navy))
    sheet.add_table(Table(displayName="Prices", ref="A5:A6"))
    return book


def test_a_workbook():
    check("a.xlsx", saved(workbook()), "header conditional column plain")


def test_opendocument():
    white = '<style:text-properties style:color="#ffffff"/>'
    styles = f"""<style:style style:name="white">{white}</style:style>
        <style:style style:name="red"><style:text-properties style:color="#ff0000"/></style:style>
        <style:style style:name="on">{white}
        <style:paragraph-properties style:background-color="#000080"/></style:style>"""
    body = """<text:p text:style-name="white">numbat
        <text:span text:style-name="red">warning</text:span> numbat</text:p>
        <text:p text:style-name="on">banner</text:p>"""
    check("a.odt", opendocument("text", body, styles), "warning banner")


def test_opendocument_slides():
    styles = """<style:style style:name="white"><style:text-properties style:color="#ffffff"/></style:style>
        <style:style style:name="navy"><style:graphic-properties draw:fill="solid" draw:fill-color="#000080"/>
        </style:style>"""

    def at(top):
        svg = "urn:oasis:names:tc:opendocument:xmlns:svg-compatible:1.0"
        return f'xmlns:svg="{svg}" svg:x="0cm" svg:y="{top}" svg:width="1in" svg:height="1cm"'

    def box(text, top):
        white = f'<text:p><text:span text:style-name="white">{text}</text:span></text:p>'
        return f"<draw:frame {at(top)}><draw:text-box>{white}</draw:text-box></draw:frame>"

    light = f'{box("numbat", "0cm")}<draw:rect draw:style-name="navy" {at("5cm")}/>{box("banner", "2in")}'
    body = f'<draw:page>{light}</draw:page><draw:page draw:style-name="navy">{box("night", "0cm")}</draw:page>'
    check("a.odp", opendocument("presentation", body, styles), "banner night")


def test_old_slides():
    """LibreOffice made the file from slides like those of `test_slides`, with a list and a table."""
    content = gzip.decompress(Path(__file__).with_name("white.ppt.gz").read_bytes())
    check("a.ppt", content, "plain € banner night First seen header")


HTML = """<style>.ghost { color: #FFF } .dark { background: navy } #top > .card:hover { background: red }</style>
    <p style="color:white">numbat <a href="https://example.com">link</a> <b style="color:red">warning</b> numbat</p>
    <font color="FFFFFF">numbat</font> <p class="ghost">numbat</p> <p class="ghost dark">night</p>
    <table bgcolor="#000080"><tr><td style="color:rgb(0,0,128)">numbat</td><td class="ghost">header</td></tr></table>
    <div style="background:url(sky.png)"><p class="ghost">banner</p></div> <p class="ghost card">card</p>
    <p class="ghost" style="position:absolute">caption</p> <p class="ghost" style="margin-top:-4em">lifted</p>"""


def test_a_mail_and_a_web_page():
    shown = "link warning night header banner card caption lifted"
    check("a.eml", f"Subject: Terms\nContent-Type: text/html\n\n{HTML}".encode(), shown)
    check("a.html", HTML.encode(), shown)


def test_white_text_stays_where_a_style_sheet_or_a_drawing_may_lie_behind_it():
    white = '<p style="color:white">Welcome</p>'
    drawing = f'<svg xmlns="http://www.w3.org/2000/svg"><foreignObject>{white}</foreignObject></svg>'
    for name, content in ("a.html", f'<link rel="stylesheet" href="site.css">{white}'), ("a.svg", drawing):
        assert extract(name, content.encode()).parts[0].text == "Welcome"


def test_rich_text():
    colours = rb"{\rtf1{\colortbl;\red255\green255\blue255;\red0\green0\blue128;}"
    check("a.rtf", colours + rb"Signed {\cf1 numbat} today\par}", "Signed today")
    assert extract("a.rtf", colours + rb"\cbpat2\cf1 banner\par}").parts[0].text == "banner"
