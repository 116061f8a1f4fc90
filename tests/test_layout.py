"""The source holds to the layout of docs/architecture.md."""

import ast
import re
from graphlib import TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PACKAGE = ROOT / "src" / "fraudsieve"
MODULES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
    if path.parent != PACKAGE or not path.stem.startswith("__")
}


def documented_layers():
    """Each package's line in the table, from 0 at the top. Other modules are at the bottom."""
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    table = page.partition("## Layers")[2].partition("\n## ")[0]
    cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return {name: line for line, cell in enumerate(cells) for name in re.findall(r"`(\w+)", cell)}


def imports_of(module):
    """Wherever they stand: inside a function or under TYPE_CHECKING, an import still counts."""
    imported = set()
    for node in ast.walk(ast.parse(MODULES[module].read_text("utf-8"))):
        if isinstance(node, ast.Import):
            imported |= {alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0
            for alias in node.names:
                name = f"{node.module}.{alias.name}"
                imported.add(name if name.removeprefix("fraudsieve.") in MODULES else node.module)
    return {name.removeprefix("fraudsieve.") for name in imported if name.startswith("fraudsieve.")}


IMPORTS = {module: imports_of(module) for module in MODULES}


def test_every_package_has_its_line():
    packages = {path.parent.name for path in PACKAGE.glob("*/__init__.py")}
    assert packages <= set(documented_layers()) <= set(MODULES)


def test_each_line_imports_only_from_lines_below_it():
    layers = documented_layers()
    bottom = len(layers)
    upward = []
    for module, imported in IMPORTS.items():
        importer = module.partition(".")[0]
        for target in {name.partition(".")[0] for name in imported} - {importer}:
            if target in layers and layers[target] <= layers.get(importer, bottom):
                upward.append((module, target))
    assert upward == []


def test_no_modules_import_each_other_in_a_cycle():
    assert set(TopologicalSorter(IMPORTS).static_order()) == set(MODULES)


@pytest.mark.parametrize(
    ("pattern", "owners"),
    [
        # Models of format 1 stored a sentence with a flag, which their migration must recognise.
        (r"(?<![\w-])--[a-z]{2}", ("cli", "messages", "detector.migrations")),
        (r"\bsqlite3\b|\b(?i:insert into|create table|select .+ from)\b", ("store",)),
    ],
    ids=["the command's flags", "SQL"],
)
def test_only_its_owner_speaks_of(pattern, owners):
    speakers = [
        module
        for module, path in MODULES.items()
        if module not in owners
        and module.partition(".")[0] not in owners
        and re.search(pattern, path.read_text("utf-8"))
    ]
    assert speakers == []


def test_every_path_on_the_page_exists():
    page = (ROOT / "docs" / "architecture.md").read_text("utf-8")
    paths = re.findall(r"`([\w/]+(?:/|\.py|\.md))`", page)
    missing = [path for path in paths if not (PACKAGE / path).exists()]
    assert paths
    assert [path for path in missing if not (ROOT / path).exists()] == []


def test_no_two_public_classes_share_a_name():
    names = [
        node.name
        for path in MODULES.values()
        for node in ast.parse(path.read_text("utf-8")).body
        if isinstance(node, ast.ClassDef) and not node.name.startswith("_")
    ]
    assert {name for name in names if names.count(name) > 1} == set()
