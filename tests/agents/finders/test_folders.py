import io
import os
import zipfile

import pytest

from agents.finders import folders
from agents.finders.folders import FolderError
from tests.agents.finders.running import FILES, write

LITTER = {".DS_Store": b"x", "minutes/._june.md": b"x", "Thumbs.db": b"x", "~$draft.docx": b"x", ".git/HEAD": b"x"}


def contents(folder):
    return {entry.name: entry.load()[0] or entry.load()[1] or b"" for entry in folder.entries}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return packed


def test_sub_folders_count_in_order_and_litter_does_not(tmp_path):
    assert list(contents(folders.local_folder(write(tmp_path, FILES | LITTER))).items()) == sorted(FILES.items())


@pytest.mark.parametrize("rename", [str, "papers/{}".format, lambda name: f"papers/{name}".replace("/", "\\")])
def test_a_zip_or_an_upload_gives_the_same_files_as_the_folder(rename):
    files = {rename(name): data for name, data in (FILES | LITTER).items()} | {"__MACOSX/papers/._notes.txt": b"x"}
    manifest = [(name, len(data)) for name, data in files.items()]
    assert contents(folders.zip_folder("papers", zipped(files))) == FILES
    assert contents(folders.uploaded_folder("papers", manifest, io.BytesIO(b"".join(files.values())))) == FILES


def test_a_zip_entrys_name_is_only_a_label():
    link = zipfile.ZipInfo("link")
    link.external_attr = 0o120777 << 16
    found = contents(folders.zip_folder("z", zipped({"../../up.txt": b"a", "/up.txt": b"b", link: b"../elsewhere"})))
    assert (found["up.txt"], found["(2) up.txt"]) == (b"a", b"b")
    assert "not followed" in found["link"]


def test_odd_names_become_storable_and_macs_spelling_becomes_everyone_elses(tmp_path):
    write(tmp_path, {os.fsdecode(b"caf\xe9.txt"): b"a", "re\u0301sume\u0301.txt": b"b", "two\nlines.txt": b"c"})
    assert list(contents(folders.local_folder(tmp_path))) == ["caf\ufffd.txt", "résumé.txt", "two\ufffdlines.txt"]


def test_links_out_of_the_folder_and_pipes_are_listed_and_never_read(folder, tmp_path):
    write(tmp_path, {"private/diary.txt": b"Dear diary"})
    (folder / "file-link").symlink_to(tmp_path / "private/diary.txt")
    (folder / "folder-link").symlink_to(tmp_path / "private")
    (folder / "inside-link").symlink_to(folder / "notes.txt")
    os.mkfifo(folder / "pipe")
    found = contents(folders.local_folder(folder))
    assert "leads out of the folder" in found["file-link"]
    assert "leads out of the folder" in found["folder-link"]
    assert "not a file" in found["pipe"]
    assert found["inside-link"] == FILES["notes.txt"]


def test_the_site_reaches_only_the_allowed_folders(folder, tmp_path, settings):
    with pytest.raises(FolderError):
        folders.server_folder(str(folder))
    settings.SERVER_FOLDERS = [folder]
    write(tmp_path, {"papers-private/diary.txt": b"Dear diary"})
    (folder / "way-out").symlink_to(tmp_path / "papers-private")
    assert list(contents(folders.server_folder("minutes"))) == ["june.md"]
    assert list(contents(folders.server_folder(str(folder / "minutes")))) == ["june.md"]
    assert folders.server_folder_choices() == [folder, folder / "minutes"]
    for typed in ("..", f"{folder}/../papers-private", f"{folder}-private", "way-out", "notes.txt", "none", "a\0"):
        with pytest.raises(FolderError, match="not a folder under MESHSITE_FOLDERS"):
            folders.server_folder(typed)


def test_a_file_past_the_limit_is_refused_alone_and_never_read(folder):
    with (folder / "film.mov").open("wb") as film:
        film.truncate(600 * 2**20)
    assert contents(folders.local_folder(folder)) == FILES | {"film.mov": "The file is larger than the limit of 25 MB."}


@pytest.mark.parametrize(
    ("manifest", "limit"),
    [
        ([(f"{n}.txt", 1) for n in range(5001)], "5,000 files"),
        ([(f"{n}.txt", 25 * 2**20) for n in range(21)], "500 MB"),
    ],
)
def test_a_folder_past_a_limit_is_refused_by_name(manifest, limit):
    with pytest.raises(FolderError, match=limit):
        folders.listed_folder(manifest)


def test_a_damaged_entry_is_refused_and_the_rest_are_read():
    packed = bytearray(zipped({"a.txt": b"First file. " * 50, "b.txt": b"Second."}).getvalue())
    packed[40:44] = b"\xff" * 4
    found = contents(folders.zip_folder("z", io.BytesIO(packed)))
    assert "damaged" in found["a.txt"]
    assert found["b.txt"] == b"Second."


def test_what_is_no_folder_says_so(tmp_path):
    with pytest.raises(FolderError, match="holds no files"):
        folders.local_folder(tmp_path)
    with pytest.raises(FolderError, match="no folder at"):
        folders.local_folder(tmp_path / "none")
    with pytest.raises(FolderError, match="not a zip"):
        folders.zip_folder("z", io.BytesIO(b"hello"))
    with pytest.raises(FolderError, match="incomplete"):
        folders.uploaded_folder("z", [("a.txt", 9)], io.BytesIO(b"hello"))


def test_names_in_a_zip_from_windows_read_as_their_owner_saw_them():
    name = "Протокол заседания совета.txt".encode("cp866")
    packed = zipped({"x" * len(name): b"Text."}).getvalue().replace(b"x" * len(name), name)
    assert contents(folders.zip_folder("z", io.BytesIO(packed))) == {"Протокол заседания совета.txt": b"Text."}
