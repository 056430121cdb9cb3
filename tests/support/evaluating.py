"""A prompt and a table for tests of `eval`."""

PROMPT = ";;;@cases t.csv\n;;;@expect equals={{label}}\nReview: {{review}}. It is\n"


def set_up_cases(desk):
    """Returns what writes the table anew."""

    def write(labels="good " * 8, more=""):
        rows = (f"film{n}x,{label}{more and ',n'}\n" for n, label in enumerate(labels.split(), 1))
        (desk.folder / "t.csv").write_text(f"Review,label{more}\n{''.join(rows)}")

    write()
    desk.text = PROMPT
    desk.script(texts=[" good"], replies={"harsh": " bad"})
    return write


def said(desk, *arguments, **how):
    return " ".join(desk.do("eval", *desk.scripted, *arguments, **how).stdout.split())


def found(desk, *arguments, **how):
    return desk.json("eval", *desk.scripted, *arguments, **how)
