"""The manual's examples, as they stand."""

import re
import shlex
from pathlib import Path

import pytest

from fraudsieve.cli.commands import app

ROOT = Path(__file__).parent.parent


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL)


@pytest.mark.parametrize(
    ("page", "result"),
    [
        ("README.md", "alerts"),
        ("docs/methods.md", "model"),
        ("docs/serving.md", "answers"),
        ("docs/blocking.md", "record"),
        ("docs/backtests.md", "caught"),
    ],
)
def test_the_python_example_runs(tmp_path, monkeypatch, page, result):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(blocks(page, "python")[0], names)
    assert len(names[result]) > 0


@pytest.mark.parametrize("page", ["docs/start.md", "docs/evaluation.md"])
def test_the_commands_run(command, detector, past, later, page):
    detector.save("model")
    for name, payments in (("payments", past), ("today", later[:1000]), ("later", later[1000:])):
        payments.write_csv(f"{name}.csv")
    for line in "".join(blocks(page, "sh")).splitlines():
        status, _, said = command(*shlex.split(line)[1:])
        assert status == 0 or (status == 1 and "--against" in line), said


def test_the_rule_file_fits_the_shop(shop_detector, tmp_path):
    for name, language in (("rules.toml", "toml"), ("stolen_cards.csv", "csv")):
        (tmp_path / name).write_text(blocks("docs/rules.md", language)[0])
    rules = shop_detector.fitted_model().with_rules(tmp_path / "rules.toml").pipeline.rules
    assert rules.version in blocks("docs/rules.md", "text")[0]


def test_every_command_that_is_shown_has_its_options():
    pages = [page.relative_to(ROOT) for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
    shown = "".join(block for page in pages for block in blocks(page, "(?:sh|text)"))
    for line in re.findall(r"^fraudsieve (.*)", shown, re.MULTILINE):
        words = shlex.split(line, comments=True)
        assert app.parse_args(words, exit_on_error=False)[0].__name__ == words[0]


def test_every_link_leads_somewhere():
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
            content = (page.parent / file if file else page).read_bytes().decode(errors="ignore")
            titles = re.findall(r"^#+ (.*)", content.lower(), re.MULTILINE)
            anchors = [re.sub(r"[^\w -]", "", title).replace(" ", "-") for title in titles]
            assert not anchor or anchor in anchors, (page.name, file, anchor)
