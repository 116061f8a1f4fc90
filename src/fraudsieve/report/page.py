"""A result as one self-contained HTML page."""

import base64
import hashlib

import jinja2

from fraudsieve.messages import Interface
from fraudsieve.report import (
    backtest,
    business,
    charts,
    columns,
    conclusions,
    drift,
    early,
    facts,
    figures,
    first_frauds,
    formats,
    geometry,
    leaderboard,
    reproduction,
    slider,
    stretches,
    suggestion,
)

_LOADER = jinja2.PackageLoader("fraudsieve.report", "templates")
_TEMPLATES = jinja2.Environment(
    loader=_LOADER,
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["thousands"] = "{:,}".format
_TEMPLATES.globals.update(
    backtest=backtest,
    business=business,
    charts=charts,
    columns=columns,
    conclusions=conclusions,
    drift=drift,
    early=early,
    facts=facts,
    figures=figures,
    first_frauds=first_frauds,
    formats=formats,
    geometry=geometry,
    leaderboard=leaderboard,
    reproduction=reproduction,
    slider=slider,
    suggestion=suggestion,
    stretches=stretches,
)


def render(template: str, result: object, interface: Interface, model_folder: str) -> str:
    """Fill a template with a result. The page lets no script run but the slider's."""
    script, _, _ = _LOADER.get_source(_TEMPLATES, "slider.js")
    script_hash = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    return _TEMPLATES.get_template(template).render(
        result=result,
        interface=interface,
        model_folder=model_folder,
        script=script,
        script_hash=script_hash,
    )
