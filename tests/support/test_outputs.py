"""An output appears whole or not at all, and loses nothing of the user's."""

import errno
import itertools
import os
import shutil
import stat
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from faults import KILLED, UNTOUCHED, contents, interrupted, litter
from samples import learnable, scores_for

import evenhop
from evenhop.api import results
from evenhop.cli import main
from evenhop.support.outputs.folders import claim_folder

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the faults are made with fork")
TRAIN = "train graph --method mlp --set epochs=2"
MINE = {"notes.txt": b"mine", "plots/a.png": b"also mine"}


@pytest.fixture(scope="module")
def made():
    """Two results of each kind, which differ in every file."""
    graphs = [learnable(seed=seed) for seed in (0, 1)]
    return {
        "graph": graphs,
        "model": [evenhop.train(each, "mlp", settings={"epochs": 2}, progress=False) for each in graphs],
        "audit": [evenhop.audit(each, scores_for(each)) for each in graphs],
        "repair": [evenhop.repair(each, scores_for(each), axis="g") for each in graphs],
        "split": [evenhop.split(each, gamma=1) for each in graphs],
    }


@pytest.fixture(autouse=True)
def folder(cli, made, monkeypatch):
    # Drawing the charts would be most of the time here.
    monkeypatch.setitem(results._RENDERERS, ".html", results.to_markdown)
    monkeypatch.setattr("evenhop.support.outputs.tables._OUR_PAGE", b"# ")
    evenhop.export(made["graph"][0], out="graph")


def put(folder, files):
    for name, data in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_bytes(data)


def each_fault(work, fault, old):
    """Yield the status after a fault at each step of `work`, which starts from `old` in the folder out."""
    for step in itertools.count():
        shutil.rmtree("out", ignore_errors=True)
        put("out", old)
        status = interrupted(work, fault, step)
        if status == UNTOUCHED:
            assert step > 5
            return
        yield status


def before_and_after(made, kind, work):
    """What out holds before `work` and after it."""
    if kind is not None:
        made[kind][0].save("out")
        put("out", MINE)
    old = contents("out")
    work()
    assert contents("out") != old
    return old, contents("out")


def next_run():
    with claim_folder("out", force=True):
        pass


def of_one_result(old, new):
    """What out shows, which must be no mix. Files that have moved aside count as still in their old place."""
    left = {name.removeprefix("superseded-1/"): data for name, data in contents("out").items()}
    assert left.items() <= old.items() or contents("out").items() <= new.items()
    return contents("out")


def test_a_kill_at_any_write_leaves_no_new_folder_or_a_whole_one(made):
    def work():
        made["model"][1].save("out")

    _, new = before_and_after(made, None, work)
    seen = []
    for status in each_fault(work, "kill", {}):
        seen.append(contents("out"))
        assert status == KILLED and seen[-1] in ({}, new) and Path("out").exists() == bool(seen[-1])
        next_run()
        assert contents("out") == seen[-1] and not litter()
    assert {} in seen and new in seen


@pytest.mark.parametrize(("first", "second"), [("model", "model"), ("repair", "audit"), ("model", "repair")])
def test_a_kill_at_any_write_mixes_nothing_and_the_next_run_undoes_it(made, first, second):
    def work():
        made[second][1].save("out", force=True)

    old, new = before_and_after(made, first, work)
    seen = []
    for status in each_fault(work, "kill", old):
        seen.append(of_one_result(old, new))
        assert status == KILLED and seen[-1].items() >= MINE.items()
        assert seen[-1] == new or set(old.values()) <= set(contents("out", hidden=True).values())
        next_run()
        assert contents("out") in (old, new) and not litter()
    assert old in seen and new in seen and any(left not in (old, new) for left in seen)


def test_what_the_user_writes_after_a_kill_is_kept_and_so_is_the_old_result(made):
    def work():
        made["model"][1].save("out", force=True)

    old, new = before_and_after(made, "model", work)
    tried = 0
    for _ in each_fault(work, "kill", old):
        had_left = contents("out") != new and contents("out").get("predictions.csv") != old["predictions.csv"]
        put("out", {"predictions.csv": b"since the kill"})
        next_run()
        assert b"since the kill" in contents("out").values() and not litter()
        assert not had_left or contents("out").items() >= old.items()
        tried += had_left
    assert tried > 5


def test_a_kill_while_a_kill_is_undone_loses_nothing(made):
    def work():
        made["repair"][1].save("out", force=True)

    old, new = before_and_after(made, "model", work)
    next(_ for _ in each_fault(work, "kill", old) if contents("out").get("report.html") == new["report.html"])
    assert contents("out") != new
    with pytest.raises(evenhop.InputError, match="puts them back"):
        evenhop.load_model("out")
    Path("out").rename("killed")
    for step in itertools.count():
        shutil.copytree("killed", "out")
        status = interrupted(next_run, "kill", step)
        of_one_result(old, new)
        next_run()
        assert contents("out") == old and not litter("out")
        shutil.rmtree("out")
        if status == UNTOUCHED:
            break
    assert step > 5


def test_part_of_a_graph_in_the_current_directory_does_not_open(made):
    def work():
        os.chdir("out")
        evenhop.export(made["graph"][1], out=".", force=True)

    evenhop.export(made["graph"][1], out="new")
    for _ in each_fault(work, "kill", contents("graph")):
        assert contents("out") in (contents("graph"), contents("new")) or not Path("out/nodes.csv").exists()


def test_a_full_disk_at_any_write_gives_one_message_and_keeps_the_old_result(made, monkeypatch):
    def work():
        sys.stderr = errors
        return main(f"{TRAIN} --out out --force --json".split())

    monkeypatch.setattr("evenhop.api.training._train", lambda *given, **named: made["model"][1])
    old, new = before_and_after(made, "model", lambda: made["model"][1].save("out", force=True))
    statuses = []
    with Path("errors").open("a", buffering=1) as errors:
        for status in each_fault(work, "full", old):
            statuses.append(status)
            assert contents("out") == {0: new, 3: old}[status] and not litter()
    messages = [line for line in Path("errors").read_text().splitlines() if line and not line.startswith("The full")]
    assert messages == ["evenhop: [Errno 28] No space left on device: 'out'"] * statuses.count(3) != []


@pytest.mark.parametrize("fault", ["kill", "full"])
def test_a_split_is_never_beside_another_splits_page(cli, made, monkeypatch, fault):
    command, states = "split graph --gamma 1 --json --force --out out/s.csv", []
    for result in made["split"]:
        monkeypatch.setattr("evenhop.api.shifting._split", lambda *given, result=result, **named: result)
        assert cli(command).status == 0
        states.append(contents("out"))
    assert not states[0].items() & states[1].items()
    bare = [{"s.csv": state["s.csv"]} for state in states]
    for _ in each_fault(lambda: main(command.split()), fault, states[0]):
        assert contents("out") in (states + bare if fault == "kill" else [*states, bare[1]])
        assert cli(command).status == 0 and not litter()


@pytest.mark.parametrize(
    "command",
    [
        TRAIN,
        "demo",
        "inspect graph",
        "audit graph --predictions absent.csv",
        "repair graph --predictions absent.csv --axis g",
        "export absent",
        "rewire graph --beta 3 3",
        "theorem",
        "split absent --gamma 1",
        "predict absent graph",
        "study degree-fairness",
        "stress graph --method gcn",
    ],
)
def test_every_command_refuses_an_output_that_is_being_written(cli, command):
    with claim_folder("out", force=False):
        cli(f"{command} --out out --force").refused("Another run is writing out")
    assert not Path("out").exists() and not litter()


def test_a_live_run_keeps_others_out_and_a_killed_one_does_not(cli, made):
    waiting = (
        "import sys, evenhop.cli, evenhop.api.training as api; api._train = lambda *given: input('training\\n'); "
        "evenhop.cli.main(sys.argv[1:])"
    )
    command = [sys.executable, "-c", waiting, *TRAIN.split(), "--out", "out"]
    Path("link").symlink_to("out")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as first:
        assert first.stdout.readline() == "training\n"
        cli(f"{TRAIN} --out out").refused("Another run")
        with pytest.raises(evenhop.InputError, match="Another run"):
            made["model"][0].save("link")
        first.kill()
    assert litter() and not Path("out").exists()
    assert cli(f"{TRAIN} --out out").status == 0 and not litter()


@pytest.mark.parametrize(
    ("command", "verb", "file"),
    [
        (f"{TRAIN} --out out", "training._train", "audit.json"),
        ("split graph --gamma 1 --out out/s.csv", "shifting._split", "s.html"),
    ],
)
def test_a_file_that_appears_during_the_run_is_not_overwritten(cli, made, monkeypatch, command, verb, file):
    def work(*given, **named):
        put("out", {file: b"mine"})
        return made["model" if "train" in verb else "split"][0]

    monkeypatch.setattr(f"evenhop.api.{verb}", work)
    cli(command).refused(file, "--force")
    assert contents("out") == {file: b"mine"} and not litter()


def test_force_leaves_the_folder_and_the_users_files_as_they_were(made):
    made["model"][0].save("out")
    put("out", MINE | {".git/HEAD": b"mine"})
    Path("out/link").symlink_to("nowhere")
    Path("out").chmod(0o2750)

    def identities():
        found = [os.lstat(Path("out", name)) for name in (".", "plots", "link", ".git/HEAD", *MINE)]
        return [(each.st_ino, each.st_mode) for each in found]

    before = identities()
    made["model"][1].save("out", force=True)
    made["model"][1].save("fresh")
    assert identities() == before and contents("out") == contents("fresh") | MINE


def test_a_folder_that_is_made_while_the_result_is_written_takes_it():
    with claim_folder("out", force=False) as output, output.publishing() as staged:
        put(staged, {"result": b"new"})
        put("out", MINE)
    assert contents("out") == MINE | {"result": b"new"} and not litter()


def test_a_file_that_moves_aside_is_the_same_file(made):
    put(".", {"mine.html": b"mine"})
    Path("out").mkdir()
    os.link("mine.html", "out/report.html")
    made["audit"][0].save("out", force=True)
    assert Path("out/superseded-1/report.html").samefile("mine.html")


def test_modes_follow_the_umask(made):
    previous = os.umask(0o027)
    try:
        made["model"][0].save("a/out")
    finally:
        os.umask(previous)
    modes = {(entry.is_dir(), stat.S_IMODE(entry.stat().st_mode)) for entry in (Path("a"), *Path("a").rglob("*"))}
    assert modes == {(True, 0o750), (False, 0o640)}


@pytest.mark.parametrize("place", ["here", "empty", "link", "nested", "long", "mount", "closed parent"])
def test_every_kind_of_folder_takes_a_result(made, monkeypatch, tmp_path, place):
    out = {"here": ".", "link": "link", "nested": "a/b/c", "long": "n" * 255}.get(place, "real")
    Path("real").mkdir()
    Path("link").symlink_to("real")
    if place == "here":
        monkeypatch.chdir("real")
    if place == "mount":
        monkeypatch.setattr("os.path.ismount", lambda path: path == tmp_path / "real")
    if place in ("mount", "closed parent"):
        real_open = os.open

        # Modes would not stop root, as whom tests often run.
        def closed(path, flags, *more, **named):
            if flags & os.O_CREAT and Path(path).parent == tmp_path:
                assert place != "mount"
                raise PermissionError(errno.EACCES, "Permission denied")
            return real_open(path, flags, *more, **named)

        monkeypatch.setattr("os.open", closed)
    for force, audit in enumerate(made["audit"]):
        audit.save(out, force=bool(force))
        assert evenhop.load_audit(out).to_dict() == audit.to_dict()
    assert set(contents(out)) == {"audit.json", "report.html"} and not litter(tmp_path)
    assert (tmp_path / "link").is_symlink()


def test_a_refused_run_leaves_no_folders(cli):
    cli("inspect absent --out a/b/c").refused("absent")
    assert not Path("a").exists()


def test_a_folder_with_the_name_of_a_results_file_is_not_replaced(cli):
    put("out", {"report.html/mine": b"mine"})
    cli("inspect graph --out out --force").refused("report.html is a folder")
    assert contents("out") == {"report.html/mine": b"mine"}


@pytest.mark.parametrize("journal", [b'{"moves": [[".evenhop-moving/new/a", "../graph/nodes.csv"]]}', b""])
def test_a_bad_journal_stops_no_run_and_moves_no_file_from_outside(made, journal):
    put("out", {".evenhop-moving/moves.json": journal})
    made["audit"][0].save("out")
    assert Path("graph/nodes.csv").exists() and not litter()


MODEL = ["model.json", "model.safetensors"]


@pytest.mark.parametrize(
    ("kind", "command", "moved"),
    [
        ("model", "audit graph --predictions out/predictions.csv", []),
        ("model", "audit graph --predictions other.csv", [*MODEL, "predictions.csv"]),
        ("model", "repair graph --predictions out/predictions.csv --axis g", [*MODEL, "predictions.csv"]),
        ("model", "inspect graph", [*MODEL, "predictions.csv", "audit.json"]),
        ("model", "export graph", []),
        ("repair", TRAIN, ["rule.json", "rule.sql"]),
        ("repair", "repair graph --predictions other.csv --rule out/rule.json", []),
        ("split", f"{TRAIN} --split-file out/split.csv", []),
    ],
)
def test_what_is_left_of_another_result_moves_aside(cli, made, kind, command, moved):
    made[kind][0].save("out")
    made["model"][1].predictions.save("other.csv")
    old, ran = contents("out"), cli(f"{command} --out out --force")
    assert ran.status == 0 and ("superseded-1" in ran.err) == bool(moved)
    assert contents("out/superseded-1") == {name: old[name] for name in moved}
    assert all(contents("out").get(name) != old[name] for name in moved)
    assert set(old) <= {*contents("out"), *moved}


def test_a_second_superseded_result_does_not_overwrite_the_first(made):
    for model in made["model"]:
        model.save("out", force=True)
        made["audit"][0].save("out", force=True)
    for number, model in enumerate(made["model"], 1):
        model.save(f"model-{number}")
        assert contents(f"out/superseded-{number}").items() < contents(f"model-{number}").items()
        evenhop.load_model(f"out/superseded-{number}")


def test_a_users_file_with_one_of_our_names_stays(made):
    mine = {"model.json": b'{"layers": 2}', "predictions.csv": b"mine"}
    made["audit"][0].save("out")
    put("out", mine)
    made["audit"][1].save("out", force=True)
    assert contents("out").items() >= mine.items()


def test_a_graph_survives_a_result_in_its_own_folder(cli, made):
    old = contents("graph")
    made["model"][0].predictions.save("graph/predictions.csv")
    assert cli("audit graph --predictions graph/predictions.csv --out graph --force").status == 0
    assert set(contents("graph")) == {*old, "predictions.csv", "audit.json", "report.html"}
    evenhop.export("graph", label_column="g", out="graph", force=True)
    assert contents("graph/superseded-1")["nodes.csv"] == old["nodes.csv"] != contents("graph")["nodes.csv"]


def test_old_features_do_not_join_a_new_graph(made):
    old = contents("graph")
    evenhop.export(replace(made["graph"][1], features=None), out="graph", force=True)
    assert evenhop.load("graph").features is None
    assert contents("graph/superseded-1") == {"features.npz": old["features.npz"]}


def test_the_demos_folders_are_replaced_together_around_the_users_files(made, monkeypatch):
    for place, verb, kind in [(0, "planted_bias", "graph"), (1, "train", "model"), (1, "repair", "repair")]:
        monkeypatch.setattr(f"evenhop.api.demo.{verb}", lambda *given, result=made[kind][place], **named: result)
    evenhop.demo("new")
    made["model"][0].save("out/model")
    made["repair"][0].save("out/repaired")
    put("out", {"model/notes.txt": b"mine"})
    old, new = contents("out"), contents("new") | {"model/notes.txt": b"mine"}
    for _ in each_fault(lambda: evenhop.demo("out", force=True), "kill", old):
        of_one_result(old, new)
        next_run()
        assert contents("out") in (old, new)
    assert contents("out") == new
