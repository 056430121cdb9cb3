"""Semantic tokens. What the model will not see is a comment, which every theme dims."""

from lsprotocol import types

from reaiterator.lsp.documents import OpenDocument
from reaiterator.manuscript.regions import Region, list_regions

_TYPES = {"unseen": "comment", "marker": "keyword", "candidate": "string"}
LEGEND = types.SemanticTokensLegend(list(_TYPES.values()), [])


def list_tokens(document: OpenDocument) -> types.SemanticTokens:
    state = document.state
    lines, starts = state.lines, state.lines.starts
    is_markdown = document.is_markdown
    if is_markdown is None:
        is_markdown = bool(state.sound and state.sound.manuscript.markdown)
    regions = list(list_regions(lines.text, is_markdown))
    for unsent in document.fit.unsent if document.fit else ():
        if unsent and unsent.stop <= len(starts):
            regions.append(Region("unseen", starts[unsent.start - 1], starts[unsent.stop - 1]))
    data: list[int] = []
    done = last_line = last_column = 0
    for region in sorted(regions, key=lambda each: each.start):
        start, done = max(done, region.start), max(done, region.end)
        kind, number = list(_TYPES).index(region.kind), lines.number(start)
        column = lines.width(lines.text[starts[number] : start])
        for piece in lines.text[start : region.end].split("\n"):
            if piece:
                across = column - last_column if number == last_line else column
                data += (number - last_line, across, lines.width(piece), kind, 0)
                last_line, last_column = number, column
            number, column = number + 1, 0
    return types.SemanticTokens(data)
