"""For servers that take a prompt only as text."""

import re

_BOS = re.compile(r"<s>|<bos>|<\|begin_of_text\|>")


def estimate(text: str) -> int:
    """For servers with no tokenizer. English runs at about 4 bytes a token, CJK at about 3."""
    return -(-len(text.encode()) * 2 // 7)


def without_bos(text: str) -> str:
    """The server adds a BOS token itself, and a second one misleads the model."""
    spelled = _BOS.match(text)
    return text[spelled.end() :] if spelled else text
