"""The exception for invalid user input, and escaping for its messages."""

# C0 and C1 controls, line separators and bidirectional overrides. Unescaped, they would let user
# text or a file name move the cursor, recolour a terminal or reverse a line.
_CONTROL_CODES = (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
_ESCAPES = {code: ascii(chr(code))[1:-1] for code in _CONTROL_CODES}


class InputError(ValueError):
    """Invalid input. The message names the file or parameter, the value and the remedy.

    `str(error)` escapes every control character except the newline.

    Examples
    --------
    >>> import nonstd
    >>> try:
    ...     nonstd.scan(42)
    ... except nonstd.InputError as error:
    ...     print(error)
    text is 42, not a string. Pass one string.
    """

    def __str__(self) -> str:
        return "\n".join(map(escape_control_characters, super().__str__().split("\n")))


def escape_control_characters(text: str) -> str:
    """Replace control characters, newlines included, with backslash escapes."""
    return text if text.isprintable() else text.translate(_ESCAPES)
