import json
import shutil
import socket
from concurrent.futures import ThreadPoolExecutor

import ctranslate2
import numpy as np
import pytest
from safetensors.numpy import load, save

from decisions.builtin import store as stores
from decisions.builtin.convert import convert
from decisions.builtin.errors import HubRefused, ModelUnavailable
from decisions.builtin.prepare import prepare
from decisions.builtin.prompts import ANSWER_WORDS
from decisions.builtin.service import Service
from decisions.builtin.store import SCREEN, Store
from tests.support.hub import TINY_MODEL, running_hub, tiny_t5


@pytest.fixture
def hub(small_model, monkeypatch):
    with running_hub(small_model) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
        yield hub


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "my cache"


@pytest.fixture
def folder(small_model, tmp_path):
    folder = tmp_path / "my reader"
    folder.mkdir()
    for name, data in tiny_t5(small_model.reader / "tokenizer.json").items():
        (folder / name).write_bytes(data)
    return folder


def failure(model, cache):
    with pytest.raises(ModelUnavailable) as caught:
        prepare(model, cache=cache)
    assert "\n" not in str(caught.value)
    return caught.value


def test_a_model_is_fetched_once_however_many_ask_and_only_the_converted_copy_stays(hub, cache):
    reports = []
    with ThreadPoolExecutor() as threads:
        store, _ = threads.map(lambda _: prepare(TINY_MODEL, reports.append, cache), range(2))
    assert hub.requests.count(("GET", "model.safetensors", 0)) == 1
    assert {path for path in cache.iterdir() if path.is_dir()} == {store.reader, store.screen}
    assert not list(cache.rglob("*.safetensors"))
    finished = {report.stage for report in reports if report.done == report.total > 0}
    assert {f"Downloading {TINY_MODEL}", f"Converting {TINY_MODEL}"} <= finished

    assert hub.revisions[SCREEN] == {stores.REVISIONS[SCREEN]}

    hub.requests.clear()
    service = Service(TINY_MODEL, cache=cache)
    service.load()
    assert (service.status.state, hub.requests) == ("ready", [])


def test_a_package_in_the_working_directory_does_not_shadow_ours(hub, cache, tmp_path, monkeypatch):
    (tmp_path / "decisions").mkdir()
    (tmp_path / "decisions" / "__init__.py").write_text("raise SystemExit")
    monkeypatch.chdir(tmp_path)
    hub.status = 403
    assert "The hub refused" in str(failure(TINY_MODEL, cache))


@pytest.fixture
def before_the_upgrade(hub, cache, folder, small_model, monkeypatch):
    """A cache in the first layout, and a hub that serves nothing. The logit of "yes" rests on two known dimensions."""
    tensors = {name: np.array(tensor) for name, tensor in load((folder / "model.safetensors").read_bytes()).items()}
    yes = json.loads((small_model.reader / "source_vocabulary.json").read_text()).index("▁yes")
    tensors["shared.weight"][yes] = 0
    tensors["shared.weight"][yes, [10, 70]] = 3, -3
    hub.files[TINY_MODEL, "model.safetensors"] = save(tensors)
    (folder / "model.safetensors").write_bytes(save(tensors))
    monkeypatch.setattr(stores, "default_cache", lambda: cache)
    store = Store.of(TINY_MODEL)
    shutil.copytree(small_model.screen, store.screen)
    store.older_reader.mkdir()
    convert(folder, store.older_reader, TINY_MODEL, lambda count: None)
    hub.status = 503
    return store


def first_logits(folder):
    translator = ctranslate2.Translator(str(folder), compute_type="int8")
    (result,) = translator.translate_batch(
        [["▁a", "</s>"]], max_decoding_length=1, beam_size=1, return_logits_vocab=True
    )
    return np.array(result.logits[0][0]).ravel()


def test_an_older_cache_is_upgraded_with_no_network_and_gives_the_same_logits(before_the_upgrade, hub, tmp_path):
    assert stores.is_downloaded(TINY_MODEL)
    store = prepare(TINY_MODEL)
    assert hub.requests == []
    old, new = first_logits(store.older_reader), first_logits(store.reader)
    assert old[: len(ANSWER_WORDS)].tolist() == new[: len(ANSWER_WORDS)].tolist()
    hidden = new[len(old) :]
    assert old[0] == pytest.approx(3 * hidden[10] - 3 * hidden[70], rel=1e-4)

    hub.status = None
    fresh = prepare(TINY_MODEL, cache=tmp_path / "another machine")
    assert (fresh.reader / "fingerprint").read_text() == (store.reader / "fingerprint").read_text()


def test_a_damaged_older_cache_is_named(before_the_upgrade, cache):
    weights = before_the_upgrade.older_reader / "model.bin"
    weights.write_bytes(weights.read_bytes()[:5000])
    assert f"{before_the_upgrade.older_reader} is damaged" in str(failure(TINY_MODEL, cache))


def test_an_interrupted_download_continues_where_it_stopped(hub, cache):
    hub.breaks_after = 11_000_000
    assert not isinstance(failure(TINY_MODEL, cache), HubRefused)
    hub.status = hub.breaks_after = None
    hub.requests.clear()
    assert prepare(TINY_MODEL, cache=cache).prepared
    (start,) = (start for method, name, start in hub.requests if (method, name) == ("GET", "model.safetensors"))
    assert start > 0


def test_a_damaged_download_is_fetched_again(hub, cache):
    hub.corrupts = True
    assert "damaged" in str(failure(TINY_MODEL, cache))
    hub.corrupts = False
    assert prepare(TINY_MODEL, cache=cache).prepared


def test_weights_may_come_in_shards(hub, cache):
    tensors = load(hub.files.pop((TINY_MODEL, "model.safetensors")))
    shards = {name: f"{name.split('.')[0]}.safetensors" for name in tensors}
    hub.files[TINY_MODEL, "model.safetensors.index.json"] = json.dumps({"weight_map": shards}).encode()
    for shard in set(shards.values()):
        hub.files[TINY_MODEL, shard] = save({name: tensors[name] for name in tensors if shards[name] == shard})
    assert prepare(TINY_MODEL, cache=cache).prepared


def test_a_refusal_by_the_hub_is_told_from_a_missing_network(hub, cache, monkeypatch):
    hub.status = 403
    assert isinstance(failure(TINY_MODEL, cache), HubRefused)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        error = failure(TINY_MODEL, cache)
    assert "Check the network" in str(error)
    assert not isinstance(error, HubRefused)


def test_too_little_disk_is_found_before_the_download(hub, cache):
    hub.claimed_size = 10**16
    assert "MB are free" in str(failure(TINY_MODEL, cache))
    assert ("GET", "model.safetensors", 0) not in hub.requests


def test_a_folder_is_left_as_it_was_and_its_path_is_not_its_name(hub, cache, folder):
    before = {file: file.read_bytes() for file in folder.iterdir()}
    service = Service(str(folder), cache=cache)
    service.load()
    assert service.name == service.model.name == "my reader"
    assert {file: file.read_bytes() for file in folder.iterdir()} == before


@pytest.mark.parametrize(
    ("file", "content", "reason"),
    [
        ("config.json", b'{"model_type": "bert"}', "its type is 'bert'"),
        ("model.safetensors", b"version https://git-lfs", "cannot be read"),
        ("tokenizer.json", b"{}", "cannot be read"),
    ],
)
def test_a_folder_that_is_no_t5_says_why(hub, cache, folder, file, content, reason):
    (folder / file).write_bytes(content)
    assert reason in str(failure(str(folder), cache))
    assert not [path for path in cache.iterdir() if path.is_dir()]


def test_a_missing_folder_is_not_looked_for_on_the_hub(cache, tmp_path):
    assert "neither a folder nor a hub name" in str(failure(str(tmp_path / "gone"), cache))
