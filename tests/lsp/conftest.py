import pytest

from support.lsp import Editor


@pytest.fixture
def launch(desk):
    opened = []
    desk.config.write_text('ahead = "saves"')  # Guesses would race with changes to the script.

    def start(text, *flags, scripted=True, **how):
        opened.append(
            Editor(desk.folder, [*(desk.scripted if scripted else ()), "-g", 2, *flags], **how)
        )
        opened[-1].open(text)
        return opened[-1]

    yield start
    for editor in opened:
        assert editor.process.returncode is not None or editor.quit() == 0
