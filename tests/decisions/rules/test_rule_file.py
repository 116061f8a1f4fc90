import re

import pytest

from fraudsieve.decisions.decisions import Action
from fraudsieve.decisions.rules.rule_file import Rule, parse_rule_file, quoted, read_rule_file
from fraudsieve.errors import InputError

RULE = '[[rule]]\nname = "café"\nwhen = "items > 1"\naction = "Review"\n'


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "windows-1252"])
def test_a_file_is_read_as_people_save_it(tmp_path, encoding):
    (tmp_path / "rules.toml").write_bytes(RULE.replace("\n", "\r\n").encode(encoding))
    file = read_rule_file(tmp_path / "rules.toml")
    assert file.rules == (Rule("café", "items > 1", Action.REVIEW, 3),)
    assert file.version == parse_rule_file(f'# ours\n{RULE}note = "why"').version


def test_the_version_follows_the_rules_and_the_lists(tmp_path):
    def version(rule, entries):
        (tmp_path / "bad.csv").write_text(entries)
        return parse_rule_file(f'[lists]\nbad = "bad.csv"\n{rule}', folder=tmp_path).version

    versions = {
        version(RULE, "a"),
        version(RULE, "b"),
        version(RULE, "value,start\na,2025-01-01"),
        version(RULE.replace("Review", "block"), "a"),
        version(RULE.replace("1", "2"), "a"),
        version(RULE.replace("items > 1", "coupon = 'a b'"), "a"),
        version(RULE.replace("items > 1", "coupon = 'a  b'"), "a"),
    }
    assert len(versions) == 7
    assert version(RULE, "value,note\na,stolen") in versions


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        (RULE + "when =", "is not valid TOML: Invalid value (at end of document)"),
        (RULE + RULE, "line 6: An earlier rule is named 'café' too."),
        (RULE.replace("when", "wehn"), "line 3: 'wehn' is none of name, when, action, note. Did"),
        (RULE.replace("Review", "blok"), "line 4: The action is one of allow, review, block. Did"),
        (RULE.replace('action = "Review"', ""), "line 1: This rule lacks its 'action'."),
        (RULE.replace('"items > 1"', "true"), "line 3: 'when' takes text"),
        (RULE.replace("café", "4111111111111111"), "line 2: A rule's name stands in every answer"),
        (RULE.replace("[[rule]]", "\n[[rules]]"), "line 2: 'rules' is none of"),
        (RULE.replace("[[rule]]", "[rule]"), "line 1: Start each rule with a heading, [[rule]]."),
        (RULE * 1001, "line 4001: A file takes at most 1,000 rules."),
        ("[lists]\nbad = 1", "line 2: The list bad takes a file's name"),
        ('[lists]\n"a b" = []', "line 2: A list's name takes only"),
        ('[lists]\nbad = ["a", {card = "b"}]', "line 2, entry 2: an entry is a value"),
        ('[lists]\nbad = "absent.csv"', "Cannot read absent.csv: No such file"),
        ('[lists]\nbad = "bad.xlsx"', "Save a list as CSV."),
        ('[columns]\nrisk = "numbr"', "line 2: A column's kind is one of"),
        ("lists = " + "[" * 5000, "nested too deeply"),
    ],
    ids=lambda text: text[-25:],
)
def test_a_mistake_gets_its_line(text, problem):
    with pytest.raises(InputError, match=re.escape(problem)):
        parse_rule_file(text)


@pytest.mark.parametrize("name", ["select", "true", "score", "3ds", 'a"b', "a b", "not", "é.in"])
def test_any_column_can_be_named(bench, name):
    head = f"[columns]\n'{name}' = 'number'\n"
    assert bench.rows(f"{quoted(name)} > 1", head, **{name: [1, 2]}) == [1]
