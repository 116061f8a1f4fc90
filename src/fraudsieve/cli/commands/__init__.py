"""The commands, each a thin call into the Python API. Heavy imports wait until one runs."""

from collections.abc import Callable

from cyclopts import App, Parameter

from fraudsieve.cli.commands import deciding, policy, simulating, training

COMMANDS: tuple[Callable[..., object], ...] = (
    simulating.demo,
    training.inspect,
    training.train,
    deciding.score,
    policy.evaluate,
    policy.threshold,
    policy.suggest,
    deciding.serve,
    deciding.export,
    training.features,
    training.compare,
    training.reproduce,
    simulating.simulate,
)
"""In the order of the help."""

app = App(
    name="fraudsieve",
    help="Turn a log of card payments into a fraud detector, and say truthfully how good it is.",
    help_format="plaintext",
    suppress_keyboard_interrupt=False,
    default_parameter=Parameter(negative=(), show_default=False),
)
app.register_install_completion_command()
for position, command in enumerate(COMMANDS):
    app.command(command, sort_key=position)
