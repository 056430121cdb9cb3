"""Text, cursor, action and result. Every front end must pass every row.

A step is an action's name and where it is asked for: text with | for the cursor, or with two around
a selection. The model writes " Rain fell." and " Day came.", and for a span what `texts` says.
"""

from dataclasses import dataclass

from reaiterator.manuscript.parse import parse
from reaiterator.manuscript.summaries import stamp
from reaiterator.settings.frames import SUMMARY

SAYS = (" Rain fell.", " Day came.")
WORDS = ("red", "old")


@dataclass(frozen=True)
class Row:
    name: str
    text: str
    steps: list
    result: str
    """With CANDIDATES in the place of a block."""
    texts: tuple = SAYS
    sent: str | None = None
    """The last prompt."""
    refusal: str = ""
    """Of the last step, which must then send nothing."""


ONE = "Mara woke.\n"
THREE = "One day.\n\nTwo days came.\n\nThree.\n"
DIRECTED = THREE.replace("day.", "day.\n;;;@direct it rains")
SPACED = THREE.replace("Two", ";;;@direct it rains\n\n;;;@direct dawn\n\nTwo")
DOOR = "Mara opened the green door. She ran.\n"
SPAN = "Mara opened the ;;;{green;;;} door.\n"
SKIP = "Mara woke.\n;;;-\nthe butler did it\n;;;\nShe ran.\n"
QUIT = "Mara woke.\n;;;---\n\nA private paragraph.\n"
LORE = ";;;@lore Mara\nMara is a pilot.\n;;;@end\nMara woke.\n"
CUT = "Mara woke.\n\n;;;@cut\nthe butler did it\n;;;@end\n\nShe ran.\n"
BEATS = "Mara woke.\n;;;@direct it rains\n;;;@direct dawn\n"
PLAN = ";;;@direct a dog\n;;;@direct a bell\n"
SCENE = f"One day.\n{PLAN}"
SLIPS = "Mara saw the the door.\n🌊 She met Tobias, and Tobias met Tobyas.\n"
ECHO = "A luminous moon hung low over that wide luminous sea.\n"
HABIT = "She shook her head. " * 3 + "Mara shook her head.\n"
NOTE = "[The passage below tells how %s.]\n\n"
STAMP = stamp(parse(ONE))
SUMMARIES = ("Mara rose.", "Mara sat.")
GO = ("continue", "woke|.")
HIDDEN = "hidden from the model"

# fmt: off
ROWS = [
    Row("continue", ONE, [GO], "Mara woke.\nCANDIDATES\n", sent="Mara woke."),
    Row("keep", ONE, [GO, ("keep", "Day |came")], "Mara woke. Day came.\n"),
    Row("keep and go on", ONE, [GO, ("keepAndContinue", "|Rain")],
        "Mara woke. Rain fell.\nCANDIDATES\n", sent="Mara woke. Rain fell."),
    Row("continue in a candidate", ONE, [GO, ("continue", "D|ay came")],
        "Mara woke. Day\nCANDIDATES\n", sent="Mara woke. Day"),
    Row("keep up to the cursor", ONE, [GO, ("keepToCursor", "D|ay came")], "Mara woke. Day\n"),
    Row("keep with the cursor elsewhere", ONE, [GO, ("keep", "|Mara")],
        "Mara woke.\nCANDIDATES\n", refusal="Put the cursor in a candidate"),
    Row("again", ONE, [GO, ("again", "|Day")], "Mara woke.\nCANDIDATES\n", sent="Mara woke."),
    Row("more", ONE, [GO, ("more", "|Day"), ("keep", "|~~~v~~~ 4")], "Mara woke. Day came.\n"),
    Row("longer", ONE, [GO, ("longer", "|Day"), ("keep", "|Day")],
        "Mara woke. Day came. Rain fell.\n", sent="Mara woke. Day came."),
    Row("drop", ONE, [GO, ("drop", "|Day")], ONE),
    Row("drop nothing", ONE, [("drop", "|Mara")], ONE, refusal="no candidates"),
    Row("cancel with no round under way", ONE, [("cancel", "|Mara")], ONE),
    Row("stop on a candidate", ONE, [GO, ("stop", "|Day")], "Mara woke. Day came.\n"),
    Row("stop elsewhere", ONE, [GO, ("stop", "|Mara")], ONE),
    Row("undo a stop, and keep another", ONE,
        [GO, ("stop", "|Rain"), ("undo", "|Mara"), ("keep", "|Day")], "Mara woke. Day came.\n"),
    Row("undo a pick with its round", ONE,
        [GO, ("keepAndContinue", "|Rain"), ("undo", "|Mara")], "Mara woke.\nCANDIDATES\n"),
    Row("redo", ONE, [GO, ("keep", "|Day"), ("undo", "|Mara"), ("redo", "|Mara")],
        "Mara woke. Day came.\n"),

    Row("continue after a paragraph", THREE, [("continue", "One d|ay"), ("keep", "|Rain")],
        THREE.replace("day.", "day. Rain fell."), sent="One day."),
    Row("and go on there", THREE,
        [("continue", "One d|ay"), ("keepAndContinue", "|Rain"), ("stop", "|Three")],
        THREE.replace("day.", "day. Rain fell."), sent="One day. Rain fell."),
    Row("and then at the end", THREE,
        [("continue", "One d|ay"), ("continueAtEnd", "|One")], f"{THREE}CANDIDATES\n",
        sent=THREE.strip()),
    Row("the last paragraph, above empty lines", "Mara woke and\n\n\n\n",
        [("continue", "a|nd"), ("keep", "|Rain")], "Mara woke and Rain fell.\n\n\n\n",
        sent="Mara woke and"),
    Row("right above a quit", QUIT, [GO, ("drop", "|Mara")], QUIT),
    Row("above a direction further up", DIRECTED, [("continue", "One d|ay"), ("keep", "|Rain")],
        THREE.replace("day.", "day. Rain fell.\n;;;# it rains"),
        sent=f"{NOTE % 'it rains'}One day."),
    Row("on a direction further up", DIRECTED,
        [("continue", "it |rains"), ("keepAndContinue", "|Rain"), ("keep", "|Day came")],
        THREE.replace("day.", "day. Rain fell. Day came.\n;;;# it rains"),
        sent="One day. Rain fell."),
    Row("beats further up", DIRECTED.replace("rains", "rains\n;;;@direct dawn"),
        [("continue", "it |rains"), ("nextBeat", "|Rain"), ("keep", "|Day came")],
        THREE.replace("day.", "day. Day came.\n;;;# done: it rains\n;;;@direct dawn"),
        sent=f"{NOTE % 'dawn'}One day."),
    Row("on a note further up", THREE.replace("day.", "day.\n;;;# more here"),
        [("continue", "more |here"), ("drop", "|One")],
        THREE.replace("day.", "day.\n;;;# more here"), sent="One day."),
    Row("on beats between paragraphs", SPACED,
        [("continue", "direct |dawn"), ("keepAndContinue", "|Rain"), ("stop", "|Three")],
        SPACED.replace("day.", "day. Rain fell."),
        sent=f"One day.\n\n{NOTE % 'it rains'}Rain fell."),
    Row("on a note above a paragraph", THREE.replace("Two", ";;;# a plan\nTwo"),
        [("continue", "a |plan"), ("keep", "|Rain")],
        THREE.replace("day.\n\n", "day. Rain fell.\n\n;;;# a plan\n"), sent="One day."),
    Row("on a note under a cut", CUT.replace("end\n\n", "end\n;;;# a plan\n"),
        [("continue", "a |plan")], CUT.replace("end\n\n", "end\n;;;# a plan\n"),
        refusal="end of the text"),
    Row("above a span's direction", f"{ONE}\n;;;@direct darker\n{SPAN}", [GO, ("keep", "|Rain")],
        f"Mara woke. Rain fell.\n\n;;;@direct darker\n{SPAN}", sent="Mara woke."),
    Row("on a note above the story", f";;;# a plan\n{ONE}", [("continue", "a |plan")],
        f";;;# a plan\n{ONE}CANDIDATES\n", sent="Mara woke."),
    Row("a gap", DOOR, [("continue", "door|."), ("keep", "|Rain")],
        "Mara opened the green door. Rain fell. She ran.\n"),
    Row("a gap in a wrapped line", "She met Mr.\nDarcy there.\n", [("continue", "M|r.")],
        "She met Mr.;;;{;;;}\nDarcy there.\nCANDIDATES\n"),
    Row("the last word in Chinese", "他打开了门。\n", [("continue", "了|门")],
        "他打开了门。\nCANDIDATES\n", sent="他打开了门。"),
    Row("a gap in lore", LORE, [("continue", "is |a pilot"), ("keep", "|old")],
        LORE.replace("a pilot", "a old pilot"), WORDS),

    Row("a beat outlasts a pick", BEATS, [GO, ("keepAndContinue", "|Rain"), ("stop", "|Mara")],
        BEATS.replace("woke.", "woke. Rain fell."),
        sent=f"Mara woke.\n\n{NOTE % 'it rains'}Rain fell."),
    Row("the next beat", BEATS, [GO, ("nextBeat", "|Rain"), ("keep", "|Day")],
        "Mara woke. Day came.\n;;;# done: it rains\n;;;@direct dawn\n",
        sent=f"{NOTE % 'dawn'}Mara woke."),
    Row("past the last beat", BEATS,
        [("nextBeat", "|Mara"), ("nextBeat", "|Mara"), ("drop", "|Mara")],
        "Mara woke.\n;;;# it rains\n;;;# dawn\n", sent="Mara woke."),
    Row("undo the next beat", BEATS, [("nextBeat", "|Mara"), ("undo", "|Mara")], BEATS),
    Row("the next beat at the cursor", f"{SCENE}\n{BEATS}",
        [("nextBeat", "|a dog"), ("keep", "|Rain")],
        f"One day. Rain fell.\n;;;# done: a dog\n;;;@direct a bell\n\n{BEATS}",
        sent=f"{NOTE % 'a bell'}One day."),
    Row("the next beat after a pick further up", f"{SCENE}\n{ONE}",
        [("continue", "|a dog"), ("keep", "|Rain"), ("nextBeat", "|One"), ("keep", "|Day came")],
        f"One day. Rain fell. Day came.\n;;;# done: a dog\n;;;@direct a bell\n\n{ONE}"),
    Row("the next beat at the cursor, with a block elsewhere", f"{SCENE}\n{BEATS}",
        [GO, ("nextBeat", "|a bell"), ("drop", "|One")],
        f"One day.\n;;;# done: a dog\n;;;@direct a bell\n\n{BEATS}"),
    Row("the next beat at the end, with a block further up", f"{SCENE}\n{BEATS}",
        [("continue", "|a dog"), ("nextBeat", "|dawn"), ("drop", "|One")],
        f"{SCENE}\nMara woke.\n;;;# done: it rains\n;;;@direct dawn\n",
        sent=f"One day.\n\n{NOTE % 'dawn'}Mara woke."),
    Row("a note among the beats", BEATS.replace("rains", "rains\n;;;# slowly"),
        [("nextBeat", "|Mara"), ("keep", "|Day"), ("nextBeat", "|Mara"), ("drop", "|Mara")],
        "Mara woke. Day came.\n;;;# it rains\n;;;# slowly\n;;;# dawn\n"),
    Row("the last beat outlasts paragraphs below it", f"{BEATS}\nTwo.\n\nThree.\n",
        [("nextBeat", "|Three"), ("keep", "|Rain")],
        "Mara woke.\n;;;# done: it rains\n;;;@direct dawn\n\nTwo.\n\nThree. Rain fell.\n",
        sent=f"Mara woke.\n\nTwo.\n\n{NOTE % 'dawn'}Three."),
    Row("a direction further up is left for its own place", DIRECTED,
        [("continueAtEnd", "|One"), ("keep", "|Rain")],
        DIRECTED.replace("Three.", "Three. Rain fell."), sent=THREE.strip()),
    Row("a direction reaches the paragraph below it", f"{ONE};;;@direct dawn\n\nShe ran.\n",
        [("continueAtEnd", "|Mara"), ("keep", "|Rain")],
        f"{ONE};;;# dawn\n\nShe ran. Rain fell.\n", sent=f"{ONE}\n{NOTE % 'dawn'}She ran."),
    Row("the next beat under a style", BEATS.replace("woke.", "woke.\n;;;@style terse"),
        [("nextBeat", "|it rains"), ("drop", "|Mara")],
        "Mara woke.\n;;;@style terse\n;;;# done: it rains\n;;;@direct dawn\n"),
    Row("hidden beats are not moved on", f"{BEATS}\n;;;-\n{SCENE};;;\nShe ran.\n",
        [("nextBeat", "|One day"), ("drop", "|Mara")],
        f"Mara woke.\n;;;# done: it rains\n;;;@direct dawn\n\n;;;-\n{SCENE};;;\nShe ran.\n"),
    Row("no next beat", ONE, [("nextBeat", "|Mara")], ONE, refusal="no ;;;@direct line"),
    Row("no next beat while a span waits", f"{BEATS}\n{SPAN}", [("nextBeat", "gr|een")],
        f"{BEATS}\n{SPAN}", refusal="Settle the revision"),

    Row("a summary", ONE, [("summarize", "|Mara"), ("keep", "|Mara sat")],
        f"{ONE};;;@summary {STAMP}\nMara sat.\n;;;@end\n", SUMMARIES),
    Row("a lone summary is no pick", ONE,
        [("summarize", "|Mara"), ("continueAtEnd", "|Mara"), ("stop", "|Mara")], ONE,
        ("Mara sat.", ""), sent="Mara woke."),
    Row("a summary leaves out what is hidden", QUIT, [("summarize", "|Mara"), ("drop", "|Mara")],
        QUIT, SUMMARIES, sent=f"{SUMMARY.format(before='Mara woke.')}\n\nAnswer: "),

    Row("another word", DOOR, [("revise", "gr|een"), ("keep", "|red\n")],
        DOOR.replace("green", "red"), WORDS),
    Row("a selection", DOOR, [("revise", "|She ran.|"), ("keep", "|Day")],
        DOOR.replace("She ran.", "Day came.")),
    Row("a selection after wide letters", "🌊 Café, 灯 green door.\n",
        [("revise", "|green|"), ("keep", "|old\n")], "🌊 Café, 灯 old door.\n", WORDS),
    Row("a direction leaves no note", DOOR, [("revise", "|green|", "darker"), ("keep", "|red\n")],
        DOOR.replace("green", "red"), WORDS),
    Row("a direction with brackets is sent as the block holds it", DOOR,
        [("revise", "|green|", "like [moss]"), ("drop", "|how: like (moss)")], DOOR, WORDS,
        sent=f"{NOTE % 'like (moss)'}Mara opened the "),
    Row("drop a revision", DOOR, [("revise", "|green|", "darker"), ("drop", "|Mara")], DOOR, WORDS),
    Row("keep mine", DOOR, [("revise", "|green|"), ("keepMine", "|Mara")], DOOR, WORDS),
    Row("stop in a revision", DOOR, [("revise", "|green|"), ("stop", "|Mara")], DOOR, WORDS),
    Row("revise while there is a block", DOOR,
        [("continue", "ran|."), ("revise", "|She ran.|"), ("keep", "|Day")],
        DOOR.replace("She ran.", "Day came.")),
    Row("revise a candidate", ONE, [GO, ("revise", "|Day")], "Mara woke.\nCANDIDATES\n",
        refusal="Keep it first"),
    Row("a span leaves the beats of an earlier scene", f"{BEATS}She ran.\n\n{SPAN}",
        [("revise", "gr|een"), ("keep", "|red\n")],
        f"{BEATS}She ran.\n\nMara opened the red door.\n", WORDS),
    Row("a span leaves the beats under the paragraph above", f"{BEATS}\n;;;@direct darker\n{SPAN}",
        [("revise", "gr|een"), ("keep", "|red\n")], f"{BEATS}\nMara opened the red door.\n", WORDS),
    Row("a span leaves the beats right above it", f"{ONE}\n{PLAN}\n{SPAN}",
        [("revise", "gr|een"), ("keepMine", "|Mara woke")],
        f"{ONE}\n{PLAN}\nMara opened the green door.\n", WORDS,
        sent=f"{ONE}\n\nMara opened the "),
    Row("a span leaves the last beat", f";;;# done: a dog\n;;;@direct a bell\n{SPAN}",
        [("revise", "gr|een"), ("keep", "|red\n")],
        ";;;# done: a dog\n;;;@direct a bell\nMara opened the red door.\n", WORDS),
    Row("a span takes its own direction under beats", f"{PLAN}\n;;;@direct darker\n{SPAN}",
        [("revise", "gr|een"), ("keep", "|red\n")], f"{PLAN}\nMara opened the red door.\n", WORDS),
    Row("a span leaves a direction further up", f"{DIRECTED}\n{SPAN}",
        [("revise", "gr|een"), ("keepMine", "|One")], f"{DIRECTED}\nMara opened the green door.\n",
        WORDS),
    Row("a span takes only the nearest directions", f"{DIRECTED}\n;;;@direct darker\n{SPAN}",
        [("revise", "gr|een"), ("keep", "|red\n")], f"{DIRECTED}\nMara opened the red door.\n",
        WORDS),
    Row("revise below a typed span", f"{SPAN}\nIt was blue.\n",
        [("revise", "bl|ue"), ("keep", "|red\n")], f"{SPAN}\nIt was red.\n", WORDS),
    Row("a lone candidate for a span is no pick", SPAN,
        [("again", "|Mara"), ("continueAtEnd", "|Mara"), ("stop", "|Mara")], SPAN, ("red", "")),

    Row("check", SLIPS, [("check", "|Mara")], SLIPS),
    Row("fix", SLIPS, [("check", "|Mara"), ("fix", "|the the")], SLIPS.replace("the the", "the")),
    Row("fix a name after wide letters", SLIPS, [("fix", "Tob|yas")], SLIPS.replace("yas", "ias")),
    Row("undo a fix", SLIPS, [("fix", "|the the"), ("undo", "|Mara")], SLIPS),
    Row("fix while there is a block", "A a day. Mara woke.\n",
        [GO, ("fix", "|A a"), ("keep", "|Day")], "A day. Mara woke. Day came.\n"),
    Row("fix nothing", SLIPS, [("fix", "|Mara")], SLIPS, refusal="no finding"),
    Row("a dismissed finding has no fix", "Go to to bed.\n",
        [("dismiss", "|to to"), ("fix", "|to to")], "Go to to bed.\n", refusal="no finding"),
    Row("revise an echo", ECHO, [("fix", "|luminous sea"), ("keep", "|red\n")],
        ECHO.replace("luminous sea", "red sea"), WORDS),
    Row("ban a phrase", HABIT, [("fix", "|shook")], f';;;@set ban="shook her head"\n{HABIT}'),

    Row("another word in a skip", SKIP, [("revise", "but|ler")], SKIP, refusal=HIDDEN),
    Row("a selection that reaches into a skip", SKIP, [("revise", "|woke.\n;;;-\nthe|")], SKIP,
        refusal=HIDDEN),
    Row("continue in a skip", SKIP, [("continue", "but|ler")], SKIP, refusal=HIDDEN),
    Row("continue in a cut", CUT, [("continue", "but|ler")], CUT, refusal=HIDDEN),
    Row("another word in a cut", CUT, [("revise", "but|ler")], CUT, refusal=HIDDEN),
    Row("continue below a cut", CUT, [("continue", "ran|."), ("keep", "|Day")],
        CUT.replace("ran.", "ran. Day came."), sent="Mara woke.\n\nShe ran."),
    Row("continue below a quit marker", QUIT, [("continue", "paragraph|.")], QUIT, refusal=HIDDEN),
]
# fmt: on
