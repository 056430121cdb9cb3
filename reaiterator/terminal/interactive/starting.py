"""What the loop and `watch` do first."""

from reaiterator.document import document_of
from reaiterator.rounds.session import Session

# A small model writes best when it is shown a scene under way, with names and speech in it.
STARTER = """\
;;;# Write, then save and quit (ZZ in vim). The model goes on from the end.
;;;# You then get its candidates: quit again, and press the number of one.
;;;# Lines like these are notes, which the model never sees.
;;;@set trim=sentence
It had been raining for three days when the stranger came to the clockmaker's shop. Ada Quill was \
bent over her bench, and did not look up until he had set a parcel down among her tools.

"They tell me you can mend anything," he said.

He untied the string. Inside lay a small silver clock, black with age, and Ada's hands went cold, \
for she had seen it once before. It had been buried with her father.

"Where did you get this?" she whispered.

The stranger
"""


def start_sitting(session: Session) -> None:
    """Checks what can be checked at once, claims the file, and creates it if need be."""
    workspace = session.workspace
    for source in session.sources.all:
        session.sources.pool.check_names(workspace.configuration.as_given((), source))
    workspace.claim()
    if not workspace.buffer.path.exists():
        workspace.buffer.write(None, document_of("" if workspace.book() else STARTER))
    workspace.read()
    session.stay()
