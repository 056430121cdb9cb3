"""The loop in a real terminal, at its start and at its first menu."""

import pytest

from support.desk import COMMAND
from support.terminal import to_menu


@pytest.fixture
def loop(desk, terminal):
    def start(*arguments, scripted=True, editor="vim -n", **how):
        command = [COMMAND, "story.txt", *(desk.scripted if scripted else []), *arguments]
        return terminal(*command, needs=editor.split()[0], env={"EDITOR": editor}, **how)

    return start


@pytest.fixture
def menu(loop):
    def start(*arguments, **how):
        screen = loop(*arguments, **how)
        screen.see("Mara opened")
        screen.type("ZZ")
        to_menu(screen)
        return screen

    return start
