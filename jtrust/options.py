"""Options, each defined once as a field of a record. Signatures, configs, `--help` and the reference follow from it."""

import dataclasses
import functools
import importlib
import inspect
from collections.abc import Callable, Iterator, Mapping
from enum import Enum, auto
from typing import Any, ClassVar, NamedTuple, ParamSpec, TypeVar

Value = TypeVar("Value")
Record = TypeVar("Record")
Outcome = TypeVar("Outcome")
Arguments = ParamSpec("Arguments")
# Takes the option's name and its value, and raises an `InputError` if the value will not do.
Check = Callable[[str, Any], object]


class Form(Enum):
    """What the command line makes of the text after `name=`."""

    VALUE = auto()  # whatever Hydra's grammar says
    TEXT = auto()  # a column's name, or other free text
    TEXT_LIST = auto()
    NUMBER_OR_TEXT = auto()
    INPUT = auto()  # a file or folder to read
    INPUTS = auto()  # that, or a list of several
    FUNCTION = auto()  # a built-in name, or an import path
    PYTHON_ONLY = auto()


class About(NamedTuple):
    """All that defines an option, besides the name, type and default of its field."""

    help: str
    check: Check | None
    form: Form
    kinds: Mapping[str, type]


@dataclasses.dataclass(frozen=True)
class KindsIn(Mapping[str, type]):
    """The kinds that a `module` lists under a `name`. It is imported only when they are looked at."""

    module: str
    name: str

    def __getitem__(self, kind: str) -> type:
        return vars(importlib.import_module(self.module))[self.name][kind]

    def __iter__(self) -> Iterator[str]:
        return iter(vars(importlib.import_module(self.module))[self.name])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def __bool__(self) -> bool:
        return True


def option(
    default: Value,
    help: str,
    check: Check | None = None,
    *,
    form: Form = Form.VALUE,
    kinds: Mapping[str, type] | None = None,
    static: bool = False,
) -> Value:
    """A field of a dataclass of options.

    Args:
        default: its value when unset. If that is `None`, then `None` needs no check.
        help: a phrase that says what it does, without repeating the default.
        check: refuses bad values.
        form: how the command line reads it.
        kinds: for a config group, the settings class that each name stands for.
        static: in a record that is a pytree, whether `jit` takes it as a constant.
    """
    metadata = {"option": About(help, check, form, kinds or {}), "static": static}
    return dataclasses.field(default=default, metadata=metadata)


def required(help: str, *, form: Form = Form.INPUT) -> Any:
    """Like `option`, but without a default."""
    return option(dataclasses.MISSING, help, form=form)


def options_of(record: type) -> list[tuple[dataclasses.Field, About]]:
    """The options of a dataclass, in the order of its signature."""
    fields = {field.name: field for field in dataclasses.fields(record) if "option" in field.metadata}
    ordered = [fields[name] for name in inspect.signature(record).parameters if name in fields]
    return [(field, field.metadata["option"]) for field in ordered]


def record_of(job: Callable) -> type:
    """The dataclass of options that `job` `takes`."""
    return vars(job)["options"]


class Checked:
    """A dataclass of options that checks them when it is made. `prefix` is its config group, as in `model.`."""

    prefix_in_messages: ClassVar[str] = ""

    def __post_init__(self) -> None:
        for field, about in options_of(type(self)):
            value = vars(self)[field.name]
            is_unset = value is None and field.default is None
            if about.check and not is_unset:
                about.check(self.prefix_in_messages + field.name, value)


def takes(
    record: Callable[Arguments, Record],
) -> Callable[[Callable[[Record], Outcome]], Callable[Arguments, Outcome]]:
    """Let a function of one record be called with the record's own arguments, as editors and `help` then show."""

    def decorate(job: Callable[[Record], Outcome]) -> Callable[Arguments, Outcome]:
        @functools.wraps(job)
        def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Outcome:
            return job(record(*args, **kwargs))

        assert isinstance(record, type)
        returned = inspect.signature(job).return_annotation
        signature = inspect.signature(record).replace(return_annotation=returned)
        arguments = [f"    {field.name}: {about.help}" for field, about in options_of(record)]
        call.__doc__ = "\n".join([inspect.getdoc(job) or "", "", "Args:", *arguments])
        vars(call).update(__signature__=signature, options=record)
        return call

    return decorate
