"""A result as one self-contained HTML page."""

import base64
import hashlib

import jinja2
from markupsafe import escape

from fraudsieve.report import charts, geometry, leaderboard, reproduction, wording

_LOADER = jinja2.PackageLoader("fraudsieve.report", "templates")
_TEMPLATES = jinja2.Environment(
    loader=_LOADER,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["count"] = "{:,}".format
_TEMPLATES.globals.update(
    charts=charts,
    geometry=geometry,
    wording=wording,
    leaderboard=leaderboard,
    reproduction=reproduction,
)


def render(template: str, result: object) -> str:
    """By the template of the result's class. The page lets no script run but its own."""
    script = _LOADER.get_source(_TEMPLATES, "slider.js")[0]
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(template).render(result=result, script=script, digest=digest)


def framed(page: str) -> str:
    """For a notebook, whose own styles must not meet the page's."""
    style = "width: 100%; height: 44rem; border: 0; background: white"
    return f'<iframe srcdoc="{escape(page)}" sandbox="allow-scripts" style="{style}"></iframe>'
