"""Write a number that is not negative under one section of a format."""

from collections.abc import Callable, Sequence
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction
from typing import NamedTuple

import regex

_PLACES = ("0", "#", "?")
_PADDING = {"0": "0", "#": "", "?": " "}
_EXACT = Context(prec=1_200, rounding=ROUND_HALF_UP)
_FRACTION = regex.compile(r"([0#?]+)~*/~*([1-9]\d*|[0#?]+)")
_PLAIN = regex.compile(r"~*(#*0(?:\.0+)?)~*")
_THOUSANDS = regex.compile(r"(?<=\d)(?=(?:\d{3})+$)")


class Token(NamedTuple):
    """A literal has no `code`. A code that means nothing in its section stands for its `text`."""

    code: str
    text: str


def general(value: float) -> str:
    """Write all 15 digits, since how many Excel shows depends on the column's width."""
    text = f"{value:.15g}"
    if "e" not in text:
        return "0" if text == "-0" else text
    return f"{Decimal(text):f}" if 1e-10 < abs(value) < 1e16 else text.upper()


def number_writer(tokens: list[Token]) -> Callable[[float], str]:
    codes = [token.code for token in tokens]
    if "general" in codes:
        return lambda value: "".join(
            general(value) if token.code == "general" else token.text for token in tokens
        )
    if not any(code in _PLACES for code in codes):
        return lambda value: _literal(tokens)
    if found := _FRACTION.search("".join(code if len(code) == 1 else "~" for code in codes)):
        return lambda value: _fraction(value, tokens, found.span(1), found.span(2))
    if exponent := next((at for at, code in enumerate(codes) if code in ("e+", "e-")), 0):
        mantissa = _Fixed(tokens[:exponent])
        return lambda value: _scientific(_decimal(value), mantissa, tokens[exponent:])
    fixed = _Fixed(tokens)
    return lambda value: fixed.write(_decimal(value))


class _Fixed:
    """Between digits a comma marks thousands, and after the last it divides by a thousand."""

    def __init__(self, tokens: Sequence[Token]) -> None:
        self.whole: list[Token] = []
        self.part: list[Token] = []
        self.is_grouped, self.shift = False, 0
        side, last = self.whole, ""
        for at, token in enumerate(tokens):
            if token.code == "," and last in _PLACES:
                is_inside = any(each.code in _PLACES for each in tokens[at + 1 : at + 2])
                self.is_grouped |= is_inside
                self.shift -= 3 * (not is_inside)
                continue
            side = self.part if token.code == "." else side
            side.append(token)
            self.shift += 2 * (token.code == "%")
            last = token.code
        self.digits, self.decimals = (
            sum(token.code in _PLACES for token in each) for each in (self.whole, self.part)
        )
        self._unit = Decimal(1).scaleb(-self.decimals)
        self._template = self._plain_template()

    def _plain_template(self) -> str:
        """Most formats are such as $#,##0.00, which Python's own can write, and far faster."""
        tokens = [*self.whole, *self.part]
        codes = "".join(each.code if each.code in (*_PLACES, ".") else "~" for each in tokens)
        if not (found := _PLAIN.fullmatch(codes)):
            return ""
        before, after = (
            _literal(each).replace("{", "{{").replace("}", "}}")
            for each in (tokens[: found.start(1)], tokens[found.end(1) :])
        )
        return f"{before}{{:{',' * self.is_grouped}f}}{after}"

    def rounded(self, value: Decimal) -> Decimal:
        return _EXACT.quantize(value.scaleb(self.shift), self._unit)

    def write(self, value: Decimal) -> str:
        if self._template:
            return self._template.format(self.rounded(value))
        whole, _, part = f"{self.rounded(value):f}".partition(".")
        digits = iter(part.rstrip("0"))
        after = (next(digits, _PADDING[c]) if c in _PLACES else text for c, text in self.part)
        return _integer(whole.lstrip("0"), self.whole, self.is_grouped) + "".join(after)


def _integer(digits: str, tokens: Sequence[Token], is_grouped: bool = False) -> str:
    """Fill the places from the right. The first takes all the digits that are left."""
    places = [at for at, token in enumerate(tokens) if token.code in _PLACES]
    parts = [token.text for token in tokens]
    if not places:
        return "".join(parts) + digits
    for at in reversed(places):
        own = digits if at == places[0] else digits[-1:]
        parts[at], digits = own or _PADDING[tokens[at].code], digits[:-1]
    number = "".join(parts[places[0] : places[-1] + 1])
    number = _THOUSANDS.sub(",", number) if is_grouped else number
    return "".join([*parts[: places[0]], number.lstrip(), *parts[places[-1] + 1 :]])


def _scientific(value: Decimal, mantissa: _Fixed, tokens: Sequence[Token]) -> str:
    """With several places before the point, as in ##0.0E+0, powers are multiples of so many."""
    step = max(mantissa.digits, 1)
    power = value.adjusted() // step * step if value else 0
    if mantissa.rounded(value.scaleb(-power)) >= 10**step:
        power += step
    sign = "-" if power < 0 else "+" * (tokens[0].code == "e+")
    exponent = tokens[0].text[0] + sign + _integer(str(abs(power)), tokens[1:])
    return mantissa.write(value.scaleb(-power)) + exponent


def _fraction(
    value: float, tokens: Sequence[Token], above: tuple[int, int], below: tuple[int, int]
) -> str:
    before, after = tokens[: above[0]], _literal(tokens[below[1] :])
    if (stated := _literal(tokens[slice(*below)]))[0] in _PLACES:
        nearest = Fraction(value).limit_denominator(10 ** len(stated) - 1)
        numerator, denominator = nearest.as_integer_ratio()
    else:
        numerator, denominator = int(Fraction(value) * int(stated) + Fraction(1, 2)), int(stated)
    if not any(token.code in _PLACES for token in before):
        return f"{_literal(before)}{numerator}/{denominator}{after}"
    whole, numerator = divmod(numerator, denominator)
    fixed = _Fixed(before)
    text = _integer(str(whole) if whole or not numerator else "", fixed.whole, fixed.is_grouped)
    return (f"{text}{numerator}/{denominator}" if numerator else text.rstrip(" -")) + after


def _decimal(value: float) -> Decimal:
    """Excel rounds the 15 digits that it keeps, so 2.675 gives 2.68."""
    return Decimal(f"{value:.15g}")


def _literal(tokens: Sequence[Token]) -> str:
    return "".join(token.text for token in tokens)
