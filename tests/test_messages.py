import copy
import pickle

import pytest

from fraudsieve.errors import InputError
from fraudsieve.messages import Interface, Message, Option


@pytest.mark.parametrize(
    ("option", "python", "command"),
    [
        (Option("label_delay"), "`label_delay`", "--label-delay"),
        (Option("cold_start", True), "cold_start=True", "--cold-start"),
        (Option("seed", 0), "seed=0", "--seed 0"),
        (Option("seed", 1), "seed=1", "--seed 1"),
        (Option("ignore", "card id"), "ignore='card id'", "--ignore 'card id'"),
    ],
)
def test_an_option_is_spelled_as_each_user_types_it(option, python, command):
    assert option.spelled(Interface.PYTHON) == python
    assert option.spelled(Interface.COMMAND) == command


def test_a_message_keeps_its_options_inside_another():
    options = Message.joined(" or ", [Option("time"), Option("amount")])
    message = Message("Give ", options, ".")
    assert message == "Give `time` or `amount`."
    assert message.spelled(Interface.COMMAND) == "Give --time or --amount."


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda value: pickle.loads(pickle.dumps(value))])
def test_a_copy_keeps_its_options(clone):
    message = Message("Give ", Option("time"), ".")
    assert clone(message).spelled(Interface.COMMAND) == "Give --time."
    assert clone(InputError(message)).message.spelled(Interface.COMMAND) == "Give --time."


def test_an_error_masks_card_numbers_in_its_text_and_its_options():
    card = "4111111111111111"
    error = InputError(Message(f"Leave out {card} with ", Option("ignore", card)))
    for text in (str(error), error.message.spelled(Interface.COMMAND)):
        assert text.count("************1111") == 2
