"""A session's modes, pickers and commands, as editors show them."""

from toprope.config.settings import OWN_AGENT
from toprope.context.prompts import MODES
from toprope.errors import SetupError
from toprope.events.session import Chosen
from toprope.hosting.profiles import agent_titles
from toprope.models.catalog import SUGGESTED
from toprope.models.efforts import EFFORTS, nearest_effort
from toprope.server.rpc import INVALID_PARAMS, RpcError
from toprope.turns.menu import menu
from toprope.turns.runner import Runner
from toprope_protocol import acp
from toprope_protocol.updates import Choice, Command, CommandInput, CommandsUpdate, ConfigOption, OptionMeta

_DEFAULT = "default"


def modes(runner: Runner) -> acp.Modes:
    offered = [mode for mode in MODES if mode != "unconfined" or runner.project.config.settings.mode == mode]
    available = [
        acp.Mode(id=mode, name=mode.replace("-", " ").capitalize(), description=MODES[mode]) for mode in offered
    ]
    return acp.Modes(current_mode_id=runner.settings.mode, available_modes=available)


def config_options(runner: Runner) -> list[ConfigOption]:
    named = (runner.settings.model, runner.project.config.settings.model, *runner.project.config.settings.models)
    models = SUGGESTED | {name: SUGGESTED.get(name, name) for name in named}
    configured = runner.project.config.settings
    efforts, effort = _efforts(runner)
    return [
        ConfigOption(
            id="mode",
            name="Mode",
            category="mode",
            current_value=runner.settings.mode,
            options=[Choice(value=m.id, name=m.name, description=m.description) for m in modes(runner).available_modes],
            _meta=OptionMeta(configured=configured.mode),
        ),
        ConfigOption(
            id="model",
            name="Model",
            category="model",
            current_value=runner.settings.model,
            options=[Choice(value=name, name=label) for name, label in models.items()],
            _meta=OptionMeta(configured=configured.model),
        ),
        ConfigOption(
            id="effort",
            name="Effort",
            category="thought_level",
            current_value=effort,
            options=[Choice(value=level, name=level.capitalize()) for level in efforts],
            _meta=OptionMeta(configured=configured.effort or _DEFAULT),
        ),
        *_agent_option(runner),
    ]


def _agent_option(runner: Runner) -> list[ConfigOption]:
    """Once the agent is fixed, the option stays only to show that it is a guest."""
    titles, agent = agent_titles(runner.settings), runner.settings.agent
    if runner.is_agent_fixed and agent == OWN_AGENT:
        return []
    offered = ({} if runner.is_agent_fixed else titles) | {agent: titles.get(agent, agent)}
    choices = [Choice(value=name, name=title) for name, title in offered.items()]
    meta = OptionMeta(configured=runner.project.config.settings.agent)
    return [ConfigOption(id="agent", name="Agent", category="_agent", current_value=agent, options=choices, _meta=meta)]


def _efforts(runner: Runner) -> tuple[list[str], str]:
    """The levels to offer, and the one that is sent: the highest that the model takes, up to the chosen one."""
    try:
        taken = runner.model().efforts
    except SetupError:  # the first prompt says what is wrong with the model's name
        taken = EFFORTS
    sent = nearest_effort(runner.settings.effort, taken) or _DEFAULT
    can_be_left = sent == _DEFAULT or not runner.project.config.settings.effort
    return [_DEFAULT, *taken] if can_be_left else list(taken), sent


def commands(runner: Runner) -> CommandsUpdate:
    return CommandsUpdate(
        available_commands=[
            Command(
                name=item.name, description=item.description, input=CommandInput(hint=item.hint) if item.hint else None
            )
            for item in menu(runner.project, runner.settings.agent)
        ]
    )


def choose(runner: Runner, option: str, value: str) -> None:
    """Any model and any level of effort may be named, not only those in the pickers."""
    offered = {entry.id: [choice.value for choice in entry.options] for entry in config_options(runner)}
    offered["effort"] = [_DEFAULT, *EFFORTS]
    offered["agent"] = list(agent_titles(runner.settings))
    if option not in offered:
        raise RpcError(INVALID_PARAMS, f"There is no option {option!r}. The options are: {', '.join(offered)}.")
    if option == "model":
        try:
            runner.model(value or " ")
        except SetupError as error:
            raise RpcError(INVALID_PARAMS, str(error)) from error
    elif value not in offered[option]:
        hint = " Only a flag or your own config turns that on." if value == "unconfined" else ""
        raise RpcError(INVALID_PARAMS, f"The {option} cannot be {value!r}.{hint} Use: {', '.join(offered[option])}.")
    runner.choose(Chosen.model_validate({option: value}))
