"""Converts the HTML of a wiki's page to Markdown."""

import re

from markdownify import MarkdownConverter


class _Converter(MarkdownConverter):
    def escape(self, text: str, parent_tags: set[str]) -> str:
        """Keeps text from being read as a tag, as emphasis, as a heading or as the end of a cell."""
        marks = r"[<*|]|^#" if parent_tags & {"td", "th"} else r"[<*]|^#"
        return re.sub(marks, r"\\\g<0>", text)


def converted(html: str) -> str:
    converter = _Converter(
        heading_style="ATX",
        bullets="-",
        sup_symbol="<sup>",
        sub_symbol="<sub>",
        table_infer_header=True,
        keep_inline_images_in=["td", "th", "a", "p", "span", "div", "figure"],
        # Editors leave emphasis around spaces and line breaks, where converting it would join words.
        strip=["em", "i", "strong", "b"],
    )
    return converter.convert(html)
