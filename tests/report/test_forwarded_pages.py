"""A page that is forwarded shows no id, no absolute path, and no outcome of a group under `--min-count`."""

import re
from pathlib import Path

import pandas as pd
import pytest
from damage import shown
from planted_pages import biased
from planted_tables import audit_of, comparison_of, people, wrong_where

import evenhop

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def forwarded(result, folder):
    """The page with its charts' data but without its scripts, and the same as Markdown and LaTeX."""
    result.save(folder / "page.html")
    html = (folder / "page.html").read_text(encoding="utf-8")
    return "\n".join([html.partition("</footer>")[0], *shown(result)[:2]])


def with_an_island(size):
    """The old and the new model's tables. The new one is wrong for all of the island."""
    old = people().assign(region=lambda table: table.region.mask(table.id < size, "island"))
    old = old.assign(prediction=old.prediction.mask(old.id < size, old.label))
    return old, wrong_where(old, old.id < size)


@pytest.mark.parametrize(("min_count", "is_shown"), [(40, True), (41, False)])
def test_an_audit_and_a_comparison_show_a_group_only_from_min_count(tmp_path, min_count, is_shown):
    old, new = with_an_island(40)
    audit = audit_of(new, min_count=min_count, fail_below="region.worst_accuracy=0.5")
    comparison = comparison_of(old, new, min_count=min_count, fail_if_worse="each_group.accuracy=0.1")
    for result in (audit, comparison):
        text = re.sub(r"(?i)too small to judge[^.]*\.", "", forwarded(result, tmp_path))
        assert ("island" in text) == is_shown
        (gate,) = result.to_dict()["gates"]
        assert not gate["passed"] and (f"{gate['compared']:.4f}" in text) == is_shown
    assert ("100.0% to 0.0%" in text) == bool(re.search(r"worst_accuracy \| [\d.]+ \| 0\.0", text)) == is_shown
    # The harm is still told of.
    assert is_shown or "for a group of under 41 nodes went from a higher level to a lower" in comparison.verdict


def test_a_repair_shows_a_group_only_from_min_count(tmp_path):
    document = evenhop.repair(*biased(), axis="degree_quantiles").to_dict()
    for min_count, is_shown in ((10, True), (1500, False)):
        document["settings"]["min_count"] = document["repair"]["comparison"]["min_count"] = min_count
        text = forwarded(evenhop.Audit(document), tmp_path)
        assert bool(re.search(r"for those with region = \w+ (fell|rose)", text)) == is_shown
        assert bool(re.search(r"\| (north|south) \| [\d,]+ \|.*→", text)) == is_shown


@pytest.mark.parametrize("command", ["audit", "compare --against {}/scores.csv", "repair --axis degree"])
def test_a_page_has_no_id_and_no_path(cli, tmp_path_factory, command):
    graph, scores = biased()
    folder, ids = tmp_path_factory.mktemp("private"), pd.Series(range(graph.nodes)).map("who{}x".format)
    split = pd.Series(["train", "val", "test"] * (graph.nodes // 3))
    nodes = pd.DataFrame({"id": ids, "label": graph.labels.texts(), "split": split, "amount": graph.features[:, 0]})
    nodes.assign(region=graph.attributes["region"].texts()).to_csv(folder / "nodes.csv", index=False)
    pd.DataFrame({"id": ids, "score": scores[:, 1]}).to_csv(folder / "scores.csv", index=False)
    edges = "".join(f"{ids[u]},{ids[v]}\n" for u, v in zip(*graph.edge_list(), strict=True))
    # A title, and then an edge between unknown nodes that passes for the header.
    (folder / "edges.csv").write_text(f"Exported from {folder} for who7x\nwho9998x,who9999x\n{edges}", "utf-8")
    files = [f"--nodes={folder}/nodes.csv", "--edges", folder / "edges.csv", "--predictions", folder / "scores.csv"]
    options = ["--sensitive", "region", "--positive", "yes", "--threshold", 0.5, "--out", folder / "out"]
    assert cli(*command.replace("{}", str(folder)).split(), *files, *options).status == 0
    text = (folder / "out/report.html").read_text(encoding="utf-8").partition("</footer>")[0]
    assert "left out as a title" in text and "taken as its header" in text
    assert command != "audit" or "<span>--fix</span>" in text
    assert not re.search(r"who\d+x", text) and folder.name not in text and str(Path.cwd()) not in text
