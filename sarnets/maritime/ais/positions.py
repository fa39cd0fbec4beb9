"""NMEA's ordinary position reports, decoded in SQL. They are most of a log, and pyais takes 20 µs for each.

The fields are those of ITU-R M.1371's messages 1 to 3 (class A) and 18 (class B).
"""

from collections.abc import Sequence
from typing import NamedTuple

_LETTERS = 28
"""Of the payload, which hold six bits each."""
_SENTENCE = rf"[!$][A-Z]{{2}}VD[MO],1,1,\d?,\w?,[123B][0-W`-w]{{{_LETTERS - 1}}},0\*[0-9A-Fa-f]{{2}}"
IS_ONE = f"regexp_matches(line, '{_SENTENCE}')"
"""SQL for whether `line` holds such a report."""
_CLASS_B = 18


class _Field(NamedTuple):
    class_a_bit: int
    class_b_bit: int | None
    bits: int
    per_unit: int = 1
    is_signed: bool = False


_FIELDS = {
    "msg_type": _Field(0, 0, 6),
    "mmsi": _Field(8, 8, 30),
    "status": _Field(38, None, 4),
    "sog": _Field(50, 46, 10, per_unit=10),
    "lon": _Field(61, 57, 28, per_unit=600_000, is_signed=True),
    "lat": _Field(89, 85, 27, per_unit=600_000, is_signed=True),
    "cog": _Field(116, 112, 12, per_unit=10),
    "heading": _Field(128, 124, 9),
}


def rows(lines: str, headings: Sequence[str]) -> str:
    """A query for the reports among some `line`s, with their `time`. One with a wrong checksum is a lone first cell."""
    sentences = f"SELECT regexp_extract(line, '{_SENTENCE}') AS sentence, time FROM {lines} WHERE {IS_ONE}"
    # The checksum covers what stands between "!" and "*", which ends with the payload and ",0".
    codes = f"SELECT *, [ascii(c) for c in string_split(sentence[2:-4], '')] AS codes FROM ({sentences})"
    letters = ", ".join(f"codes[{index - _LETTERS - 2}]::BIGINT AS code_{index}" for index in range(_LETTERS))
    is_sound = "list_bit_xor(codes) = ('0x' || sentence[-2:])::INT"
    checked = f"SELECT sentence, time, {is_sound} AS is_sound, {letters} FROM ({codes})"
    cells = {heading: _value(_FIELDS[heading]) if heading in _FIELDS else "NULL" for heading in headings}
    cells = {heading: f"CASE WHEN is_sound THEN {cell} END" for heading, cell in (cells | {"time": "time"}).items()}
    cells[headings[0]] = f"coalesce(({cells[headings[0]]})::VARCHAR, 'NMEA ' || sentence)"
    return f"SELECT {', '.join(f'{cell} AS {heading}' for heading, cell in cells.items())} FROM ({checked})"


def _value(field: _Field) -> str:
    class_b = "NULL" if field.class_b_bit is None else _bits(field.class_b_bit, field.bits)
    value = f"CASE WHEN {_bits(0, 6)} = {_CLASS_B} THEN {class_b} ELSE {_bits(field.class_a_bit, field.bits)} END"
    if field.is_signed:
        value = f"xor({value}, {2 ** (field.bits - 1)}) - {2 ** (field.bits - 1)}"
    return value if field.per_unit == 1 else f"round(({value}) / {field.per_unit}, 6)"


def _bits(first: int, count: int) -> str:
    """SQL for some of the payload's bits as a whole number. The letters "0" to "W" are 0 to 39, and "`" is 40."""
    indices = range(first // 6, (first + count - 1) // 6 + 1)
    number = " + ".join(f"(code_{i} - 48 - 8 * (code_{i} > 87)::INT) * {64 ** (indices[-1] - i)}" for i in indices)
    return f"((({number}) >> {6 * indices.stop - first - count}) & {2**count - 1})"
