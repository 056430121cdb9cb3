"""Files as people save them."""

import codecs
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from reaiterator.document import decode
from reaiterator.errors import InputError
from reaiterator.settings.config_file import Config
from reaiterator.settings.layers import layer_of
from reaiterator.settings.resolve import Configuration
from reaiterator.settings.sources import Source

TEXT = "Café, said Mara.\n;;;- aside\n;;;\nShe opened the\n"
FORMS = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "cr": TEXT.replace("\n", "\r").encode(),
    "mixed": TEXT.replace("\n", "\r\n", 2).encode(),
    "utf-8 mark": TEXT.encode("utf-8-sig"),
    "utf-16-le": codecs.BOM_UTF16_LE + TEXT.replace("\n", "\r\n").encode("utf-16-le"),
    "utf-16-be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "no final newline": TEXT[:-1].encode(),
}
ASCII_LOCALE = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize(
    ("form", "how"), [*((form, {}) for form in FORMS), ("crlf", {"env": ASCII_LOCALE})]
)
def test_every_form_reads_the_same_and_keeps_its_bytes(desk, form, how):
    desk.file.write_bytes(data := FORMS[form])
    desk.script(texts=[" 灯台🦉", " b", " c", " d"])
    round_ = desk.json("generate", *desk.scripted, **how)
    assert round_["prompt"] == "Café, said Mara.\nShe opened the"
    desk.do("pick", 1, **how)
    codec = decode(data, "").codec
    assert desk.file.read_bytes().replace(" 灯台🦉".encode(codec), b"") == data
    assert desk.do("show", **how).stdout.endswith("the 灯台🦉")


@given(st.text("a\r\n", max_size=30), st.text("b\n", max_size=5), st.data())
def test_an_insertion_keeps_every_other_line_ending(raw, new, data):
    document = decode(raw.encode(), "")
    at = data.draw(st.integers(0, len(document.text)))
    text = document.text[:at] + f"<{new}>" + document.text[at:]
    changed = document.with_text(text)
    assert decode(changed.data, "").text == text
    assert re.sub(rb"(?s)<.*>", b"", changed.data) == document.data
    assert changed.with_text(document.text).data == document.data


def test_a_legacy_encoding_is_refused_until_it_is_named(desk):
    desk.file.write_bytes(TEXT.encode("cp1252"))
    assert re.search("story.txt, line 1: byte 0xE9.*--encoding", desk.refuses("show", "story.txt"))
    desk.script(texts=[" naïve 🦉", " b", " c", " d"])
    assert "UTF-8" in desk.generate("--encoding", "windows-1252").stderr
    desk.do("pick", 1, "--encoding", "windows-1252")
    assert desk.file.read_bytes() == TEXT.replace("the\n", "the naïve ?\n").encode("cp1252")
    assert "encoding must be" in desk.refuses("show", "story.txt", "--encoding", "base64")


def test_a_named_encoding_is_used_on_bytes_that_are_also_utf_8(desk):
    desk.file.write_bytes("Â£5 for the\n".encode("cp1252"))
    assert desk.do("show").stdout == "£5 for the"
    assert desk.do("show", "--encoding", "cp1252").stdout == "Â£5 for the"
    desk.script(texts=[" café", " b", " c", " d"])
    desk.generate("--encoding", "cp1252")
    desk.do("pick", 1, "--encoding", "cp1252")
    assert desk.file.read_bytes() == "Â£5 for the café\n".encode("cp1252")


@pytest.mark.parametrize(
    ("named", "codec"),
    [("utf-16", "utf-16-le"), ("UTF-16BE", "utf-16-be"), ("utf-8-sig", "utf-8"), ("sjis", "sjis")],
)
def test_a_file_without_a_mark_gains_none(named, codec):
    document = decode("灯台\r\n".encode(codec), "", named)
    assert document.with_text("灯台\nだ\n").data == "灯台\r\nだ\r\n".encode(codec)


@pytest.mark.parametrize(
    ("data", "named", "words"),
    [
        (b"a\rb\r\n\xe9", "", "line 3: byte 0xE9 is not UTF-8. .*--encoding"),
        (b"a\n\x81", "windows-1252", "line 2: byte 0x81 is not CP1252"),
        ("\u0a0a\nb".encode("utf-16")[:-1], "", r"line 2: .* UTF-16-LE. Save the file as UTF-8\.$"),
        (b"\xe9", None, r"line 1: .* Save the file as UTF-8\.$"),
        (b"a\nb\n\0\0", "", "line 3: this is not plain text"),
    ],
)
def test_a_bad_byte_is_named_by_its_line(data, named, words):
    with pytest.raises(InputError, match=f"^a.txt, {words}"):
        decode(data, "a.txt", named)


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"PK\x03\x04\x14\0\xe9", "Word"), (b"GGUF\x03\0\0", "-m"), (b"{\\rtf1 Hi}", "RTF"),
     (b"%PDF-1.7\n%\xe2\xe3", "PDF"), ("Hi".encode("utf-16-le"), "UTF-16")],
)  # fmt: skip
def test_what_is_not_text_is_named(desk, data, words):
    desk.file.write_bytes(data)
    assert words in desk.refuses("generate", "story.txt", *desk.scripted)
    assert words in desk.refuses("story.txt", *desk.scripted, env={"EDITOR": "true"})


def test_a_missing_file_a_folder_and_one_too_large(desk):
    assert "no file nope.txt" in desk.refuses("generate", "nope.txt")
    assert "no folder" in desk.refuses("nope/story.txt", env={"EDITOR": "true"})
    assert "a folder" in desk.refuses("show", ".")
    with (desk.folder / "huge.txt").open("w") as file:
        file.truncate(65 << 20)
    assert "limit of 64 MB" in desk.refuses("show", "huge.txt")


def test_a_symlink_and_permissions_survive(desk):
    real = desk.folder.parent / "real.txt"
    desk.file.rename(real)
    desk.file.symlink_to(real)
    real.chmod(0o640)
    desk.generate("--act")
    assert desk.file.is_symlink()
    assert "seed 1" in real.read_text()
    for path in (real, desk.folder / "story.txt.act"):
        assert path.stat().st_mode & 0o777 == 0o640


def test_a_hard_link_is_reported(desk):
    os.link(desk.file, desk.folder / "backup.txt")
    assert "hard link" in desk.generate().stderr


def test_a_planted_act_link_is_not_followed(desk):
    victim = desk.folder.parent / "victim"
    victim.write_text("mine")
    (desk.folder / "story.txt.act").symlink_to(victim)
    desk.generate("--act")
    assert victim.read_text() == "mine"


@pytest.mark.parametrize("what", ["file", pytest.param("folder", marks=pytest.mark.posix("modes"))])
def test_read_only(desk, what):
    getattr(desk, what).chmod(0o555)
    message = desk.refuses("generate", "story.txt", *desk.scripted, code=1)
    assert re.search(f"The {what} .* is read-only", message)
    assert "seed 1" in desk.generate("--no-write").stdout


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16"])
def test_config_files_as_windows_saves_them(desk, codec):
    desk.config.write_bytes('# é\r\nfinal_newline = "keep"\r\n'.encode(codec))
    assert desk.do("show").stdout.endswith("\n")


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"# \xe9\n", "not UTF-8"), (b"a = = 1", "line 1"), (b"top_q = 1", "Did you mean top_"),
     (b"profiles = 3", "[profiles."), (b"n_gens = true", "n_gens must be")],
)  # fmt: skip
def test_a_bad_config_file_is_named(desk, data, words):
    desk.config.write_bytes(data)
    message = desk.refuses("show", "story.txt")
    assert words in message
    assert "config.toml" in message


def test_a_named_encoding_holds_for_a_file_of_bans(desk):
    (desk.folder / "bans.txt").write_bytes("# Clichés\r\ndéjà vu\r\n".encode("cp1252"))
    with pytest.raises(InputError, match=r"bans.txt, line 1: .*--encoding"):
        banned(desk.folder / "bans.txt")
    assert banned(desk.folder / "bans.txt", encoding="cp1252") == ("déjà vu",)


def test_a_bad_ban_is_named_by_its_line(desk):
    (desk.folder / "bans.txt").write_text(f"rain\n\n{'x' * 300}\n")
    with pytest.raises(InputError, match=r"line 3: ban must be"):
        banned(desk.folder / "bans.txt")


def banned(path, **settings):
    flags = layer_of({"ban_file": str(path), **settings})
    return Configuration(Config(), flags).settings((), Source()).ban
