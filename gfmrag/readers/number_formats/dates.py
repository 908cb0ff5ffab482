"""Write a count of days as a date, a time of day or an elapsed time."""

from collections.abc import Callable, Sequence
from datetime import date, datetime, time, timedelta

from gfmrag.readers.number_formats.digits import Token, general

_EPOCH, _DAY, _LAST_DAY = datetime(1899, 12, 30), 86_400, 2_958_465
_MARCH_1900 = 61
"""Excel counts a 29th of February in 1900, so earlier days are one off."""
_MONTHS = "January February March April May June July August September October November December"
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_SECONDS = {"h": 3_600, "m": 60, "s": 1}
_ISO = [Token("yyyy", ""), Token("", "-"), Token("mm", ""), Token("", "-"), Token("dd", "")]


def serial(value: date | time) -> float:
    if isinstance(value, time):
        return (datetime.combine(_EPOCH, value, None) - _EPOCH) / timedelta(1)
    moment = value if isinstance(value, datetime) else datetime.combine(value, time())
    days = (moment.replace(tzinfo=None) - _EPOCH) / timedelta(1)
    return days - (1 < days < _MARCH_1900)


def is_date(tokens: Sequence[Token]) -> bool:
    """Some writers leave a unit unquoted, as in 0.0 m."""
    codes = [token.code for token in tokens]
    first = next((at for at, code in enumerate(codes) if _unit(code)), None)
    return first is not None and not {"0", "#", "?", "general"} & {*codes[:first]}


def date_writer(given: Sequence[Token], is_local: bool) -> Callable[[float], str]:
    tokens = _with_minutes(given)
    dated = [at for at, token in enumerate(tokens) if token.code[:1] in ("y", "m", "d")]
    if dated and _is_ambiguous([tokens[at].code for at in dated], is_local):
        tokens[dated[0] : dated[-1] + 1] = _ISO
    decimals = min(sum(token.code == "0" for token in tokens), 6)
    is_twelve = any(token.code in ("am/pm", "a/p") for token in tokens)

    def write(value: float) -> str:
        if value > _LAST_DAY:
            return general(value)
        seconds, part = divmod(int(value * _DAY * 10**decimals + 0.5), 10**decimals)
        moment = _EPOCH + timedelta(value < _MARCH_1900, seconds)
        digits = iter(f"{part:0{decimals}}")
        return "".join(
            next(digits, "0") if token.code == "0" else _field(token, moment, seconds, is_twelve)
            for token in tokens
        )

    return write


def _unit(code: str) -> str:
    letter = code.lstrip("[")[:1]
    return letter if letter in ("y", "m", "d", "h", "s") else ""


def _with_minutes(tokens: Sequence[Token]) -> list[Token]:
    """After hours or before seconds, m means minutes. Those get the code n."""
    fields = [at for at, token in enumerate(tokens) if _unit(token.code)]
    units = ["", *(_unit(tokens[at].code) for at in fields), ""]
    made = [Token("", token.text) if token.code == "n" else token for token in tokens]
    for at, before, after in zip(fields, units, units[2:], strict=False):
        if tokens[at].code in ("m", "mm") and (before == "h" or after == "s"):
            made[at] = Token("n" * len(tokens[at].code), "")
    return made


def _is_ambiguous(codes: Sequence[str], is_local: bool) -> bool:
    if any(code.startswith(("mmm", "ddd")) for code in codes) and is_local:
        return True
    numbers = [code[0] for code in codes if code in ("d", "dd", "m", "mm")]
    return len(numbers) > 1 and not (codes[0] == "yyyy" and numbers == ["m", "d"])


def _field(token: Token, moment: datetime, seconds: int, is_twelve: bool) -> str:
    letter, size = token.code[:1], len(token.code)
    if letter == "[":
        return f"{seconds // _SECONDS[token.code[1]]:0{size - 2}}"
    if token.code in ("am/pm", "a/p"):
        return token.text.split("/")[moment.hour >= 12]
    if letter == "y":
        return str(moment.year)[2 * (size < 3) :]
    if letter in ("m", "d") and size > 2:
        names, at = (_MONTHS, moment.month - 1) if letter == "m" else (_WEEKDAYS, moment.weekday())
        return names.split()[at][: 3 if size == 3 else None]
    hour = (moment.hour - 1) % 12 + 1 if is_twelve else moment.hour
    numbers = {
        "m": moment.month,
        "d": moment.day,
        "h": hour,
        "n": moment.minute,
        "s": moment.second,
    }
    return f"{numbers[letter]:0{min(size, 2)}}" if letter in numbers else token.text
