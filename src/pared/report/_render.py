"""Filling the templates, so that a user's text stays text."""

import base64
import hashlib
import re
from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from pared.report._chart import number
from pared.table._wording import counted

# What XML cannot hold, and the marks that would reverse the text around a name.
_UNSHOWABLE = re.compile("[\0-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def render(template: str, **context: object) -> str:
    return _environment().get_template(template).render(context).strip() + "\n"


def render_page(template: str, **context: object) -> str:
    """Fill a page whose policy lets a browser apply its style sheet, and load or run nothing."""
    style = render("page.css")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    return render(template, style=Markup(style), style_digest=digest, **context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=PackageLoader("pared.report"),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_showable,
    )
    environment.filters |= {
        "number": number,
        "counted": counted,
        "short": short,
        "percent": "{:.0%}".format,
        "commas": "{:,}".format,
        "score": _score,
    }
    return environment


def _showable(value: object) -> object:
    if isinstance(value, Markup) or not isinstance(value, str):
        return value
    return _UNSHOWABLE.sub(lambda match: repr(match[0])[1:-1], value)


def _score(value: float) -> str:
    return f"{value:z.3f}".replace("-", "−") if abs(value) < 100 else number(value)


def short(text: object, max_characters: int = 80) -> str:
    """Cut the middle out, since long names tend to differ at one end or the other."""
    text, half = str(text), max_characters // 2
    return text if len(text) <= max_characters else f"{text[: half - 1]}…{text[-half:]}"
