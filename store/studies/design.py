"""A study's file. `docs/studies.md` explains each key."""

import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self, get_args
from urllib.parse import parse_qs, urlsplit

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from inductdb.store import limits
from inductdb.store.entities.cells import check_scale
from inductdb.store.errors import InputError, near_matches
from inductdb.store.formats.table import header_key
from inductdb.store.language.names import fold

Kind = Literal[
    "rating", "choice", "comparison", "similarity", "similarity_choice", "similarity_comparison"
]
KINDS: tuple[Kind, ...] = get_args(Kind)
OWN_FACTORS = ("study", "arm", "optionorder", "participant")
ADJUSTABLE = ("participants", "timeout_minutes", "completion_code", "redirect")
"""They change nothing that an answer depends on."""


def _for_every_kind(value: object) -> object:
    return value if isinstance(value, dict) else {"all": value}


Text = Annotated[str, Field(min_length=1, max_length=limits.STUDY_TEXT, pattern=r"^[^\x00]*$")]
Line = Annotated[str, Field(min_length=1, max_length=limits.NAME_LENGTH, pattern=r"^[^\x00]*$")]
Ends = Annotated[list[Line], Field(min_length=2, max_length=2)]
Number = Annotated[int, Field(ge=-(10**6), le=10**6)]
Level = Annotated[Line, BeforeValidator(lambda level: str(level) if type(level) is int else level)]


class Wording(BaseModel):
    """What the whole study says, or one arm says in its place."""

    model_config = ConfigDict(extra="forbid", strict=True, str_strip_whitespace=True)

    instructions: Text | None = None
    question: Annotated[dict[Kind | Literal["all"], Text], BeforeValidator(_for_every_kind)] = {}
    ends: Annotated[dict[Kind | Literal["all"], Ends], BeforeValidator(_for_every_kind)] = {}
    argument: Text | None = None
    blank: Line | None = Field(default=None, alias="property")

    def over(self, general: Wording) -> Wording:
        """This wording, with the `general` one where it has none."""
        return Wording.model_construct(
            instructions=self.instructions or general.instructions,
            question=self.question if "all" in self.question else general.question | self.question,
            ends=self.ends if "all" in self.ends else general.ends | self.ends,
            argument=self.argument or general.argument,
            blank=self.blank or general.blank,
        )


class Arm(Wording):
    factors: dict[Line, Level] = Field(default={}, max_length=limits.FACTORS)


class Design(Wording):
    name: Line
    sets: Annotated[
        list[Line],
        BeforeValidator(lambda sets: [sets] if isinstance(sets, str) else sets),
        Field(min_length=1),
    ]
    arms: dict[Line, Arm] = Field(default={}, max_length=limits.LEVELS)
    title: Line = "Study"
    consent: Text | None = None
    scale: list[Number] = Field(default=[0, 100], min_length=2, max_length=2)
    graded: list[Number] | None = Field(default=None, min_length=2, max_length=2)
    trials: int | None = Field(default=None, ge=1, le=limits.TRIALS)
    whole_pairs: bool = False
    checks: int = Field(default=2, ge=0, le=100)
    allowed_failures: int = Field(default=0, ge=0, le=100)
    ask_id: bool = False
    space: Line | None = None
    participants: int | None = Field(default=None, ge=1, le=limits.SESSIONS)
    timeout_minutes: float = Field(default=15, gt=0, le=10**6)
    completion_code: Level | None = None
    redirect: Text | None = None

    @field_validator("arms", mode="before")
    @classmethod
    def _distinct(cls, arms: object) -> object:
        if isinstance(arms, dict) and len({fold(str(name)) for name in arms}) < len(arms):
            raise InputError("two `arms` have the same name.")
        return arms

    @classmethod
    def read(cls, source: str | Path | Mapping[str, Any]) -> Self:
        """From a TOML file, or a dictionary with the same keys."""
        if isinstance(source, Mapping):
            where, keys = "the study", dict(source)
        else:
            path = Path(source).expanduser()
            where, keys = path.name, {"name": path.stem} | _parsed(path)
        try:
            design = cls.model_validate(keys)
            design._check()
        except ValidationError as error:
            raise InputError(f"In {where}, {_explained(error)}") from None
        except InputError as error:
            raise InputError(f"In {where}, {error}") from None
        return design

    def _check(self) -> None:
        check_scale(self.scale, "`scale`")
        check_scale(self.graded, "`graded`")
        if len({name.partition("@")[0] for name in self.sets}) < len(self.sets):
            raise InputError("`sets` names a set twice.")
        if self.redirect and not re.fullmatch(r"https?://[\w.:-]+([/?#]\S*)?", self.redirect):
            raise InputError("`redirect` must be an address that begins with https://.")
        if self.completion_code and self.redirect_code not in (None, self.completion_code):
            raise InputError(f"`completion_code` is not the {self.redirect_code} of `redirect`.")
        for key, wording in self.wordings().items():
            gaps = sorted(re.findall(r"\{.*?\}", wording.argument or ""))
            if wording.argument and gaps != ["{conclusion}", "{premises}"]:
                raise InputError(
                    f"`{key}argument` needs {{premises}} and {{conclusion}}, once each."
                )
        for name, arm in self.arms.items():
            if taken := [factor for factor in arm.factors if header_key(factor) in OWN_FACTORS]:
                raise InputError(f"`arms.{name}.factors.{taken[0]}` needs another name.")
            if arm.factors.keys() != next(iter(self.arms.values())).factors.keys():
                raise InputError(f"`arms.{name}.factors` must name the same ones as the first arm.")

    def wordings(self) -> dict[str, Wording]:
        """The study's own and each arm's, by what goes before their keys."""
        return {"": self, **{f"arms.{name}.": arm for name, arm in self.arms.items()}}

    @property
    def redirect_code(self) -> str | None:
        """Prolific's address for finishing has the completion code in it."""
        return next(iter(parse_qs(urlsplit(self.redirect or "").query).get("cc", [])), None)

    def fixed(self) -> dict[str, Any]:
        """The keys that cannot change once there are answers, if they are not at their default."""
        return self.model_dump(exclude={"name", *ADJUSTABLE}, exclude_defaults=True, by_alias=True)


def keys_of(model: type[Wording]) -> list[str]:
    return [field.alias or name for name, field in model.model_fields.items()]


def _parsed(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > limits.STUDY_BYTES:
            raise InputError(f"{path.name} is over the limit of {limits.STUDY_BYTES:,} bytes.")
        return tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except UnicodeDecodeError:
        raise InputError(f"Cannot read {path.name}. Save it as plain text in UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        quotes = ' Text goes between straight quotes, or three of them (""") for several lines.'
        hint = "" if str(error).startswith("Cannot") else quotes
        raise InputError(f"Cannot read {path.name}: {error}.{hint}") from None


def _explained(error: ValidationError) -> str:
    # A mistyped key is also a missing one, and the first says more.
    first = min(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
    parts = [p for p in first["loc"] if isinstance(p, str) and p != "all" and "[" not in p]
    key, in_arm = ".".join(parts), len(parts) > 1
    match first["type"]:
        case "missing":
            return f"the key `{key}` is missing."
        case "literal_error":
            return f"`{key}` is not one of {', '.join(KINDS)}."
        case "dict_type" | "model_type" if parts[0] == "arms" and len(parts) < 3:
            return f"`{key}` is not usable. Begin each arm with a line [arms.NAME]."
        case "extra_forbidden" if in_arm and parts[-1] in keys_of(Design):
            return f"`{key}` is for the whole study. Move it above the first [arms.NAME]."
        case "extra_forbidden":
            hint = near_matches(parts[-1], keys_of(Arm if in_arm else Design))
            return f"there is no key `{key}`{hint}."
    return f"`{key}` is not usable: {first['msg']}."
