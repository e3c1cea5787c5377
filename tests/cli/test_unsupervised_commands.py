"""The commands cluster, link and segment."""

import pytest

import nonstd

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def phone():
    return nonstd.read("demo-phone")


def test_cluster_matches_the_python_api(run_json):
    texts = run_json("cluster", "demo-suggestions")["texts"]
    expected = nonstd.cluster(nonstd.read("demo-suggestions").texts).labels.tolist()
    assert [text["label"] for text in texts] == expected
    assert (texts[9]["id"], texts[9]["group"]) == ("slip-10", None)


def test_link_lists_pairs_and_reposts(run_json):
    result = run_json("link", "demo-accounts")
    assert [pair["b"] for pair in result["pairs"] if pair["linked"]] == ["happy_customer_77"]
    assert result["reposts"] == [
        {"account": "garden_tips_daily", "source": "soil_nerd", "copies": 8}
    ]


def test_segment_sorts_messages_by_date(run_json, phone, tmp_path):
    shuffled = phone.to_frame().drop(columns="author").sample(frac=1, random_state=0)
    shuffled.to_csv(tmp_path / "p.csv", index=False)
    result = run_json("segment", tmp_path / "p.csv", "--known", "demo")
    assert result["boundaries"] == nonstd.segment(phone.texts).boundaries
    assert result["stretches"][1]["author"] == "Dev"


def test_segment_searches_within_a_single_text(run_json, tmp_path):
    texts = nonstd.read("demo-suggestions").texts
    first, second = ("\n\n".join(texts.take(rows)) for rows in ([2, 3, 7, 11, 13], [1, 5, 6, 12]))
    (tmp_path / "letter.txt").write_text(f"{first}\n\n{second}")
    result = run_json("segment", tmp_path / "letter.txt", "--report", tmp_path / "r.html")
    assert result["boundaries"] == [len(first) + 2]
    assert f"character {len(first) + 3:,}" in (tmp_path / "r.html").read_text("utf-8")


def test_segment_selects_one_author(run_json):
    assert run_json("segment", "demo", "--of", "Ron")["boundaries"] == []


def test_each_file_without_authors_is_a_separate_history(run_command, run_json, phone, tmp_path):
    messages = phone.to_frame()[["date", "text"]]
    messages.to_csv(tmp_path / "first.csv", index=False)
    other_texts = nonstd.read("demo").texts[: len(messages)]
    messages.assign(text=other_texts).to_csv(tmp_path / "second.csv", index=False)
    result = run_command("segment", tmp_path)
    assert result.status == 2 and "first.csv" in result.stderr and "second.csv" in result.stderr
    expected = nonstd.segment(phone.texts).boundaries
    assert expected and run_json("segment", tmp_path, "--of", "first.csv")["boundaries"] == expected
    assert run_json("segment", tmp_path, "--all")["stretches"][-1]["end"] == 2 * len(messages)
