"""HTML pages that need no other file. Text goes in through `tag`, which escapes it."""

import io
from base64 import b64encode
from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #26241f; max-width: 72rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: anywhere }
p, li { max-width: 50rem } .scroll { overflow-x: auto } img { max-width: 100% }
table { border-collapse: collapse; margin: 1rem 0 }
th, td { text-align: left; vertical-align: top; padding: .4rem .6rem; border-bottom: 1px solid #ddd;
         overflow-wrap: normal }
th.name { overflow-wrap: anywhere; min-width: 8rem }
small { color: #5c5a54; display: block; font-weight: normal }
.high { background: #dff1df } .middle { background: #fdf3d4 } .low { background: #fadfdc }
p.high, p.middle, p.low { padding: .6rem .8rem; border-radius: .3rem }
"""


class Html(str):
    """Markup, as opposed to text."""


def tag(name: str, *content: str, **attributes: str) -> Html:
    """A trailing underscore in an attribute's name is dropped, so `class_` can be written."""
    settings = "".join(f' {key.rstrip("_")}="{escape(value)}"' for key, value in attributes.items())
    inside = "".join(one if isinstance(one, Html) else escape(one) for one in content)
    return Html(f"<{name}{settings}>" + ("" if name == "img" else f"{inside}</{name}>"))


def table(headers: Iterable[str], rows: Iterable[Iterable[str]]) -> Html:
    """Text is put into a cell. Markup must be a cell already."""

    def row(kind: str, cells: Iterable[str]) -> Html:
        return tag("tr", *(one if isinstance(one, Html) else tag(kind, one) for one in cells))

    body = (row("td", cells) for cells in rows)
    return tag("div", tag("table", row("th", headers), *body), class_="scroll")


def picture(figure: "Figure", description: str) -> Html:
    figure.savefig(drawn := io.BytesIO(), format="svg", metadata={"Date": None})
    source = "data:image/svg+xml;base64," + b64encode(drawn.getvalue()).decode()
    return tag("img", alt=description, src=source)


def page(title: str, *parts: Html) -> str:
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            tag("title", title),
            tag("style", Html(_STYLE)),
            tag("h1", title),
            *parts,
            "</html>\n",
        ]
    )
