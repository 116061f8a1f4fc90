import logging
import shlex
from dataclasses import fields
from pathlib import Path

from fraudsieve.cli.options import RecipeOptions
from fraudsieve.cli.output import train_line
from fraudsieve.cli.progress import showing_progress
from fraudsieve.errors import InputError
from fraudsieve.messages import Message, Option
from fraudsieve.settings import Recipe


def test_progress_spells_options_for_the_command(capsys, caplog):
    logger = logging.getLogger("fraudsieve.example")
    advice = Message("See ", Option("cold_start"))
    with showing_progress():
        logger.info(advice)
        logger.info("%d rows. %s", 3, advice)
        logger.error("Refused: %s", InputError(advice))
        logger.info("Card %s\x1b", 4111111111111111)
    lines = [line.partition("] ")[2] for line in capsys.readouterr().err.splitlines()]
    assert lines == [
        "See --cold-start",
        "3 rows. See --cold-start",
        "Refused: See --cold-start",
        "Card ************1111",
    ]
    assert caplog.messages[1] == "3 rows. See `cold_start`"


def test_the_train_line_repeats_and_quotes_options_and_omits_defaults():
    settings = {
        "entity": ["card id", "zip"],
        "labels": [Path("late.csv")],
        "alerts_per_day": 1.0,
        "time": None,
        "method": "boosted",
        "seed": 0,
    }
    assert shlex.split(train_line([Path("a log.csv")], settings)) == [
        *("fraudsieve", "train", "a log.csv", "-o", "model"),
        *("--entity", "card id", "--entity", "zip"),
        *("--labels", "late.csv", "--alerts-per-day", "1.0"),
    ]


def test_the_options_of_a_recipe_are_its_fields_with_their_help():
    assert [field.name for field in fields(RecipeOptions)] == [
        field.name for field in fields(Recipe)
    ]
    assert Recipe.__doc__.partition("Parameters")[2] in RecipeOptions.__doc__
